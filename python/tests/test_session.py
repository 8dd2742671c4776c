"""What is particular to the Python package. The session's own tests are in Rust."""

import pytest
from conftest import NEW, OLD, reply

import inctx

TOOLS = [inctx.Tool("save", "Writes.", {}, writes=["file"]), inctx.Tool("sh", "Runs.", {}, runs="script")]


def calling(session, name, **arguments):
    if not session.turns:
        session.user("Go.")
    assert isinstance(session.advance(), inctx.Request)
    session.reply(reply("/messages", session.turns, (name, arguments)))
    return session.advance()


def test_guards_block_the_old_call_whatever_the_arguments_are_named(repo):
    session = inctx.Session("messages", tools=TOOLS, gates=[inctx.Guards()])
    for name, arguments in [
        ("save", {"file": "src/payments/a.ts", "body": OLD}),
        ("sh", {"script": f"cat > src/payments/a.ts <<EOF\n{OLD}EOF"}),
    ]:
        assert "no-legacy-charge" in calling(session, name, **arguments).body["messages"][-1]["content"][0]["content"]
    assert calling(session, "save", file="src/payments/a.ts", body=NEW).call.writes == (repo / "src/payments/a.ts",)
    assert session.in_context(2)[-1].trigger == repo / "src/payments/a.ts" and len(session.loads) == 3


def test_a_question_is_answered_in_a_later_session(repo):
    settings = {"tools": TOOLS, "gates": [lambda call: inctx.Ask("Sure?")], "log": "../log.jsonl"}
    with inctx.Session("messages", **settings) as session:
        question = calling(session, "sh", script="ls")
        with pytest.raises(inctx.LogError, match="another session"):
            inctx.Session("messages", **settings)
    with inctx.Session("messages", **settings) as session:
        assert session.advance() == question == inctx.Question(question.call, "Sure?")
        session.answer(question.call.id, allow=True)
        assert [session.advance(), session.advance()] == [inctx.Run(question.call), inctx.Wait()]
    assert inctx.Session("messages", **settings).advance() == inctx.Interrupted(question.call)


def test_a_gate_that_raises_or_gives_no_verdict_lets_nothing_run(repo):
    verdicts = [lambda: 1 / 0, lambda: None, inctx.Allow]
    session = inctx.Session("messages", tools=TOOLS, gates=[lambda call: verdicts.pop(0)()])
    with pytest.raises(ZeroDivisionError):
        calling(session, "sh", script="ls")
    with pytest.raises(TypeError):
        session.advance()
    assert isinstance(session.advance(), inctx.Run)


def test_sources_and_subagents(repo):
    session = inctx.Session("chat", sources=[lambda cue: [inctx.Note("/docs", f"On {cue.prompt}")] * bool(cue.prompt)])
    child = session.subagent("refunds", files=["src/payments/a.ts"], skills=["payments"])
    child.advance()
    assert [load.source for load in child.loads] == ["file", "file", "skill-entry", "skill-body", "note"]
    assert (child.loads[-1].text, session.turns) == ("On refunds", 0)


def test_misuse_has_its_own_exceptions(repo):
    session = inctx.Session("chat", log="../log.jsonl")
    session.user("Go.")
    request = session.advance()
    with pytest.raises(inctx.UnknownCallError):
        session.result("none", "output")
    with pytest.raises(inctx.MalformedReplyError):
        session.reply({"choices": []})
    assert session.advance() == request
    session.close()
    log = repo.parent / "log.jsonl"
    log.write_text(log.read_text().replace('"version":1', '"version":9'))
    with pytest.raises(inctx.NewerLogError):
        inctx.Session("chat", log=log)
    with pytest.raises(ValueError, match="messages"):
        inctx.Session("other")


def test_a_model_that_owes_a_command_is_sent_back_once(repo):
    (repo / ".agents/guards").mkdir(parents=True)
    (repo / ".agents/guards/a.yaml").write_text("guards: [{id: lint, path: '*.txt', then: {run: make lint}}]")
    session = inctx.Session("messages", tools=TOOLS, gates=[inctx.Guards()])
    session.result(calling(session, "save", file="a.txt", body="a").call.id, "Written.")
    for is_reminded in [False, True]:
        assert ("run `make lint`" in str(session.advance().body["messages"][-1])) == is_reminded
        session.reply(reply("/messages", session.turns, None))
    assert isinstance(session.advance(), inctx.Done) and "`lint`" in session.unfinished[0]
