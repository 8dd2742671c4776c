//! What the user is told before questions are sent to an agent or a model.

use inctx_analyst::{Agent, Question};
use inctx_context::tokens;
use inctx_files::World;

use super::page::Page;
use super::words::{count, number};

pub(crate) fn agent(world: &World, agent: &Agent) -> String {
    let mut words = format!("{}, under your sign-in", agent.harness.title);
    for path in &agent.also_sends {
        words += &format!(". It adds {} to each", world.show(path));
    }
    words
}

pub(crate) fn outgoing(questions: &[&Question], recipient: &str) -> String {
    let total = questions
        .iter()
        .map(|question| tokens(&question.text))
        .sum();
    Page::saying(&format!(
        "{}, of about {} tokens in all, will go to {recipient}.",
        count(questions.len(), "question", "questions"),
        number(total)
    ))
}
