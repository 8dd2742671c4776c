//! Takes a call from the model's reply to its result.

use serde_json::Value;

use crate::builtin::{self, DISPATCHER};
use crate::log::{Called, Row};
use crate::request::ToolCall;
use crate::state::Stage;
use crate::supply::has_rules_for;
use crate::{Api, Call, Error, Next, Session, Verdict};
use inctx_files::World;

const HELD: &str = "Nothing was written. Instructions that you had not seen apply here, and follow in a system reminder. \
    This is no refusal: read them, then make the call again, changed if they require it.";
const CUT: &str = "Your reply was cut off in this call, so it was not run. Make it again, in smaller parts if it was long.";

/// Returns the name and the arguments of the tool that a call is for, which the dispatcher has in its own arguments.
fn dispatched(name: &str, arguments: Value) -> (String, Value) {
    if name == DISPATCHER
        && let Some(real) = arguments["name"].as_str()
    {
        let inner = match &arguments["arguments"] {
            Value::String(text) => {
                serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
            }
            inner => inner.clone(),
        };
        return (real.into(), inner);
    }
    (name.into(), arguments)
}

impl Session {
    /// Gives a call's output, or with `Err` its failure. Secrets and control characters are taken out, and a long
    /// text is cut, with a way for the model to read on.
    pub fn result(&mut self, id: &str, outcome: Result<&str, &str>) -> Result<(), Error> {
        match self.state.stage(id) {
            Some(Stage::Running | Stage::Interrupted) => {
                self.add(builtin::result(id, outcome, self.options.result_bytes))
            }
            _ => Err(Error::UnknownCall(id.into())),
        }
    }

    /// Gives a person's decision on a call that [`Next::Ask`] named. With `Err` it is refused, for that reason.
    pub fn answer(&mut self, id: &str, decision: Result<(), &str>) -> Result<(), Error> {
        match (self.state.stage(id), decision) {
            (Some(Stage::Asked(_)), Ok(())) => self.add(Row::Allowed { id: id.into() }),
            (Some(Stage::Asked(_)), Err(reason)) => {
                self.add(self.refusal(id, format!("The user rejected this call. {reason}").trim()))
            }
            _ => Err(Error::UnknownCall(id.into())),
        }
    }

    fn refusal(&self, id: &str, reason: &str) -> Row {
        builtin::result(id, Err(reason), self.options.result_bytes)
    }

    pub(super) fn calls_of(&self, calls: Vec<ToolCall>) -> Result<Vec<Called>, Error> {
        let world = self.world();
        let mut all: Vec<Called> = Vec::new();
        for ToolCall {
            id,
            name,
            arguments,
        } in calls
        {
            let has_id = self.state.header.api != Api::Gemini || id != name;
            let id = if has_id {
                id
            } else {
                format!("call-{}-{}", self.state.turn, all.len() + 1)
            };
            if all.iter().any(|other| other.call.id == id) {
                return Err(Error::MalformedReply(format!(
                    "two of its calls have the id `{id}`"
                )));
            }
            let (real, arguments) = dispatched(&name, arguments);
            let arguments = if arguments.is_null() || arguments == "" {
                Value::Object(Default::default())
            } else {
                arguments
            };
            all.push(Called {
                call: Call::new(&world, self.state.tool(&real), id, real, arguments),
                name,
                has_id,
                is_cut: false,
            });
        }
        Ok(all)
    }

    /// The rules come before a person is asked, since the model may then make another call.
    fn decide(&self, world: &World, call: &Call, is_allowed: bool) -> Result<Row, Error> {
        if let Some(row) = builtin::run(world, &self.state, call, self.options.result_bytes) {
            return Ok(row);
        }
        let mut denials = Vec::new();
        let mut questions = Vec::new();
        for gate in &self.options.gates {
            match gate.check(call).map_err(Error::Extension)? {
                Verdict::Allow => {}
                Verdict::Deny(reason) => denials.push(reason),
                Verdict::Ask(reason) => questions.push(reason),
            }
        }
        if !denials.is_empty() {
            let reason = format!(
                "This call was blocked, and changed nothing.\n{}",
                denials.join("\n")
            );
            return Ok(self.refusal(&call.id, &reason));
        }
        if !call.writes.is_empty() && !has_rules_for(world, &self.state, &call.writes) {
            return Ok(self.refusal(&call.id, HELD));
        }
        let id = call.id.clone();
        if !questions.is_empty() && !is_allowed {
            return Ok(Row::Asked {
                id,
                reason: questions.join("\n"),
            });
        }
        Ok(Row::Started { id })
    }

    /// Returns `None` once every call has its result.
    pub(super) fn next_call(&mut self) -> Result<Option<Next>, Error> {
        while let Some(open) = self
            .state
            .calls
            .iter()
            .find(|open| !matches!(open.stage, Stage::Running | Stage::Ended { .. }))
        {
            let call = open.call.clone();
            let row = match &open.stage {
                Stage::Asked(reason) => {
                    return Ok(Some(Next::Ask {
                        call,
                        reason: reason.clone(),
                    }));
                }
                Stage::Interrupted => return Ok(Some(Next::Interrupted(call))),
                Stage::Cut => self.refusal(&call.id, CUT),
                stage => self.decide(&self.world(), &call, matches!(stage, Stage::Allowed))?,
            };
            let starts = matches!(row, Row::Started { .. });
            self.add(row)?;
            if starts {
                return Ok(Some(Next::Run(call)));
            }
        }
        Ok(self
            .state
            .calls
            .iter()
            .any(|open| matches!(open.stage, Stage::Running))
            .then_some(Next::Wait))
    }
}
