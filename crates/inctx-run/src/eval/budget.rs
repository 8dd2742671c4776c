//! What an experiment has spent, beside its caps.

use std::sync::{Mutex, PoisonError};

use super::record::{Prices, Request};

#[derive(Default)]
struct Spent {
    tokens: u64,
    cost: f64,
}

/// All runs share one budget.
pub(super) struct Budget {
    spent: Mutex<Spent>,
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
}

impl Budget {
    pub(super) fn new(max_tokens: Option<u64>, max_cost: Option<f64>) -> Self {
        Self {
            spent: Mutex::default(),
            max_tokens,
            max_cost,
        }
    }

    pub(super) fn add(&self, request: &Request, prices: Option<Prices>) {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.tokens = spent.tokens.saturating_add(request.tokens());
        if let Some(prices) = prices {
            spent.cost += request.cost(prices);
        }
    }

    pub(super) fn is_used_up(&self) -> bool {
        let spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        self.max_tokens.is_some_and(|cap| spent.tokens >= cap)
            || self.max_cost.is_some_and(|cap| spent.cost >= cap)
    }
}
