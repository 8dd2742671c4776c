//! The raw facts of one run. It is judged each time it is read, so that a better rule can be applied to it later.

use std::collections::BTreeMap;

use inctx_session::request::Usage;
use serde::{Deserialize, Serialize};

use super::experiment::Prices;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub agent: String,
    pub arm: String,
    pub task: String,
    pub repeat: usize,
    pub seconds: f64,
    /// None if it ran out of time, or was stopped.
    pub exit_code: Option<i32>,
    /// Whether the cap or the user ended it.
    pub was_stopped: bool,
    pub output: String,
    pub requests: Vec<Request>,
    pub first_request_tokens: Option<usize>,
    /// The first turn that held the arm's text, and where: `system`, `message` or `result`.
    pub delivery: Option<(usize, String)>,
    pub skill_called: bool,
    pub commands: Vec<String>,
    /// Each changed file, with its text before and after.
    pub changes: Vec<(String, String, Option<String>)>,
    /// By a behaviour's key, whether the run showed it, where that cannot be told without its secrets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub before_redaction: BTreeMap<String, bool>,
    /// None if it was not run, or ran out of time.
    pub check_code: Option<i32>,
    pub check_output: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// Not one for a title or a summary.
    pub is_turn: bool,
    /// The provider's status, or what it said in a stream, or why it could not be reached.
    pub error: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    /// It is left out, and run again.
    Infrastructure,
    Stopped,
}

impl Request {
    pub(super) fn tokens(&self) -> u64 {
        self.usage.input.saturating_add(self.usage.output)
    }

    pub(super) fn cost(&self, prices: Prices) -> f64 {
        let Usage {
            input,
            cache_read,
            cache_write,
            output,
        } = self.usage;
        let fresh = input.saturating_sub(cache_read).saturating_sub(cache_write);
        let all = [
            (fresh, None),
            (cache_read, prices.cache_read),
            (cache_write, prices.cache_write),
            (output, Some(prices.output)),
        ];
        all.into_iter()
            .map(|(tokens, price)| tokens as f64 * price.unwrap_or(prices.input) / 1e6)
            .sum()
    }
}

impl Record {
    /// Some harnesses exit 0 after giving up on their provider, so the last turn must have been answered too.
    pub fn outcome(&self) -> Outcome {
        let last_turn = self.requests.iter().rfind(|request| request.is_turn);
        let ended_normally =
            self.exit_code == Some(0) && last_turn.is_some_and(|request| request.error.is_none());
        match () {
            () if self.was_stopped => Outcome::Stopped,
            () if !ended_normally
                && self.requests.iter().any(|request| request.error.is_some()) =>
            {
                Outcome::Infrastructure
            }
            () if self.check_code == Some(0) => Outcome::Passed,
            () => Outcome::Failed,
        }
    }

    pub fn counts(&self) -> bool {
        matches!(self.outcome(), Outcome::Passed | Outcome::Failed)
    }

    pub fn turns(&self) -> usize {
        self.requests
            .iter()
            .filter(|request| request.is_turn && request.error.is_none())
            .count()
    }

    pub fn tokens(&self) -> u64 {
        self.requests
            .iter()
            .map(Request::tokens)
            .fold(0, u64::saturating_add)
    }

    pub fn cost(&self, prices: Option<Prices>) -> Option<f64> {
        prices.map(|prices| {
            self.requests
                .iter()
                .map(|request| request.cost(prices))
                .sum()
        })
    }

    /// The share of its input that was read from the cache.
    pub fn cache_use(&self) -> f64 {
        let sum = |part: fn(&Usage) -> u64| {
            self.requests
                .iter()
                .map(|request| part(&request.usage) as f64)
                .sum::<f64>()
        };
        sum(|usage| usage.cache_read) / sum(|usage| usage.input).max(1.0)
    }
}
