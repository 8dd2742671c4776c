//! With `HTTP_PROXY` set, what is meant for this machine stays on it.

use serde_json::json;
use tiny_http::Response;

use crate::dream::sessions;
use crate::model::Model;
use crate::proxied::Proxied;
use crate::support::Tree;
use crate::team::{Team, outcome};

fn listener() -> Model {
    Model::new(|_, _| Response::from_string("{}").boxed())
}

fn behind(proxy: &Model) -> Tree {
    Tree::new("\n=== AGENTS.md\nROOT")
        .with("HTTP_PROXY", &proxy.url)
        .with("all_proxy", &proxy.url)
}

#[test]
fn only_a_store_elsewhere_is_reached_through_the_proxy() {
    let proxy = listener();
    let team = Team::on(behind(&proxy), None).served();
    let list = |address: &str| {
        let mut command = team.command("ls");
        command.env("INCTX_STORE", address);
        outcome(command, "").0
    };
    assert_eq!(
        [
            list(team.url()),
            list(&team.url().replace("127.0.0.1", "localhost"))
        ],
        [0, 0]
    );
    assert!(proxy.seen().is_empty());
    list("http://memory.invalid");
    assert_eq!(proxy.seen()[0].path, "http://memory.invalid/v1/me");
}

#[test]
fn a_recorded_request_and_a_dream_go_straight_to_a_local_model() {
    let proxy = listener();
    let model = listener();
    let tree = behind(&proxy);
    Proxied::new(&tree, &model.url).ask("/anthropic/v1/messages", &json!({"messages": []}));
    assert_eq!(model.seen().len(), 1);
    sessions(&tree, 0..3, |script| {
        _ = script.says("Invoices round half to even in this shop.")
    });
    tree.run(&["dream", "--model", "openai:m", "--base-url", &model.url]);
    assert!(model.seen().len() > 1);
    assert!(proxy.seen().is_empty());
}
