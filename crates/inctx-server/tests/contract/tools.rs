//! A tool call carries no hash, so it is held to the version that its client last read.

use inctx_memory::reads::ProcessReads;
use inctx_memory::tool::{Tool, ToolReply};
use serde_json::{Value, json};

use crate::support::{Team, on_each_store, text, write};

on_each_store!(a_note_is_replaced_only_by_a_client_that_saw_all_of_it);

fn a_note_is_replaced_only_by_a_client_that_saw_all_of_it(team: &Team) {
    let memory = &*team.admin();
    let tool = Tool {
        memory,
        reads: &ProcessReads::default(),
        root: "/memories",
    };
    let call = |mut command: Value| -> ToolReply {
        command["path"] = "/memories/project/a.md".into();
        tool.run(&serde_json::from_value(command).unwrap()).unwrap()
    };
    let replace = || call(json!({"command": "create", "file_text": "mine\n"}));

    // A refusal shows the note, so the next try succeeds.
    write(memory, "/project/a.md", "one\n");
    let unread = replace();
    assert!(
        unread.is_error && unread.text.ends_with("1\tone"),
        "{unread:?}"
    );
    assert!(!replace().is_error);

    write(memory, "/project/a.md", "two\n");
    let changed = call(json!({"command": "delete"}));
    assert!(
        changed.is_error && changed.text.ends_with("1\ttwo"),
        "{changed:?}"
    );

    write(memory, "/project/a.md", "theirs\nend\n");
    call(json!({"command": "view", "view_range": [2, -1]}));
    let edit = call(json!({"command": "str_replace", "old_str": "end", "new_str": "last"}));
    assert!(!edit.is_error, "{edit:?}");
    assert!(replace().is_error);
    assert_eq!(text(memory, "/project/a.md"), "theirs\nlast\n");
}
