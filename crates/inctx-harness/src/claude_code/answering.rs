//! Has the user's Claude Code answer one question.

use inctx_files::World;
use inctx_session::request::items;
use serde_json::Value;

use crate::launch::{AnswerSetup, Answering, Invocation};

pub(super) static ANSWERING: Answering = Answering {
    preflight: &[],
    start,
    read,
    also_sends: |_| Vec::new(),
};

fn start(_: &World, setup: &AnswerSetup) -> Result<Invocation, String> {
    // `--safe-mode` turns off hooks, plugins and instruction files, and keeps the sign-in, which `--bare` does not.
    let flags = "--print --safe-mode --tools= --strict-mcp-config --disable-slash-commands \
        --no-session-persistence --output-format json";
    Ok(Invocation::new(flags)
        .option("--system-prompt", setup.system)
        .with([
            // Even with no tools, it would attach any file that the question's text names as `@path`.
            ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]))
}

fn read(output: &str) -> Option<Result<String, String>> {
    let printed: Value = output
        .lines()
        .rev()
        .find_map(|line| serde_json::from_str(line).ok())?;
    // With the setting `verbose` it prints a list of all messages, of which the result is one.
    let result = items(&printed)
        .iter()
        .rfind(|message| message["type"] == "result")?;
    let text = result["result"]
        .as_str()
        .or(result["subtype"].as_str())?
        .to_owned();
    Some(if result["is_error"] == true {
        Err(text)
    } else {
        Ok(text)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_result_is_found_in_each_form_of_output() {
        for (output, expected) in [
            (
                r#"{"type":"result","is_error":false,"result":"{}"}"#,
                Some(Ok("{}".into())),
            ),
            (
                r#"[{"type":"system"},{"type":"result","result":"{}"}]"#,
                Some(Ok("{}".into())),
            ),
            (
                r#"{"type":"result","is_error":true,"result":"Not logged in"}"#,
                Some(Err("Not logged in".into())),
            ),
            ("Usage: claude", None),
        ] {
            assert_eq!(super::read(output), expected, "{output}");
        }
    }
}
