//! What `audit` prints, and `why` for a line of code.

use inctx_audit::cache::{Cause, Miss};
use inctx_audit::origin::Origin;
use inctx_audit::summary::Summary;
use inctx_audit::{Audited, AuditedThread, Finding, Held, Standing, Written};
use inctx_context::tokens;
use inctx_files::World;
use inctx_harness::transcript::{Changed, Thread, Turn};
use inctx_ledger::Listed;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{document, path};
use crate::render::audit::cache;
use crate::render::words::name_of;

#[derive(Serialize, JsonSchema)]
pub(super) struct AuditOutput {
    sessions: Vec<SessionJson>,
}

#[derive(Serialize, JsonSchema)]
struct SessionJson {
    id: String,
    harness: String,
    version: Option<String>,
    cwd: String,
    ended: String,
    turns: usize,
    threads: Vec<ThreadJson>,
    loads: Vec<LoadJson>,
    writes: Vec<WriteJson>,
    findings: Vec<AuditFindingJson>,
}

#[derive(Serialize, JsonSchema)]
struct ThreadJson {
    id: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    turns: usize,
    compactions: Vec<usize>,
    resumes: Vec<usize>,
    cache_misses: Vec<CacheMissJson>,
    usage: ThreadUsageJson,
}

#[derive(Serialize, JsonSchema)]
struct CacheMissJson {
    turn: usize,
    #[schemars(with = "String")]
    cause: Cause,
    tokens: u64,
    is_estimate: bool,
}

#[derive(Serialize, JsonSchema)]
struct ThreadUsageJson {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    output: u64,
}

#[derive(Serialize, JsonSchema)]
struct HeldJson {
    source: String,
    path: Option<String>,
    sha256: Option<String>,
    reason: String,
    trigger: Option<String>,
    evidence: String,
    bytes: usize,
    tokens: usize,
    cut: Option<HeldCutJson>,
    text: Option<String>,
    /// The commit that brought this version of the file.
    commit: Option<String>,
    changed_since: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct HeldCutJson {
    kept_bytes: usize,
    total_bytes: usize,
}

#[derive(Serialize, JsonSchema)]
struct LoadJson {
    #[serde(flatten)]
    piece: HeldJson,
    thread: String,
    first_turn: usize,
    last_turn: usize,
}

#[derive(Serialize, JsonSchema)]
struct WriteJson {
    thread: String,
    turn: usize,
    file: String,
    rules: Vec<StandingJson>,
}

#[derive(Serialize, JsonSchema)]
struct StandingJson {
    path: String,
    /// The state is `had`, `unknown`, or the kind of a finding.
    state: String,
    evidence: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct AuditFindingJson {
    kind: String,
    path: Option<String>,
    thread: String,
    turn: usize,
    file: Option<String>,
    message: String,
    fix: String,
    #[serde(flatten)]
    cache_break: Option<CacheBreakJson>,
}

/// Only a `cache-break` has these.
#[derive(Serialize, JsonSchema)]
struct CacheBreakJson {
    place: Option<String>,
    tool: Option<String>,
    tokens: u64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct TurnOutput {
    pieces: Vec<HeldJson>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OriginOutput {
    /// The list is empty, since the line is no instruction.
    places: Vec<String>,
    write: Option<OriginJson>,
}

#[derive(Serialize, JsonSchema)]
struct OriginJson {
    #[serde(flatten)]
    write: WriteJson,
    session: String,
    harness: String,
    /// This is the person's last message before the write, after earlier ones if it is very short.
    prompts: Vec<super::search::SessionMessageJson>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SummaryOutput {
    session_count: usize,
    turns: usize,
    rules: Vec<RuleUseJson>,
    skills: Vec<SkillUseJson>,
    unused: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RuleUseJson {
    path: String,
    due: usize,
    in_time: usize,
    unknown: usize,
    ignored: usize,
    resident_tokens: usize,
}

#[derive(Serialize, JsonSchema)]
struct SkillUseJson {
    path: String,
    listed: usize,
    called: usize,
    resident_tokens: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ForgetOutput {
    forgotten: Vec<String>,
}

fn piece(held: &Held, with_text: bool) -> HeldJson {
    let load = &held.load;
    let text = held.text();
    HeldJson {
        source: name_of(load.source),
        path: load.path.as_ref().map(path),
        sha256: load.sha256.clone(),
        reason: name_of(load.reason),
        trigger: load.trigger.as_ref().map(path),
        evidence: name_of(held.evidence),
        bytes: text.len(),
        tokens: tokens(text),
        cut: held.cut.map(|(kept_bytes, total_bytes)| HeldCutJson {
            kept_bytes,
            total_bytes,
        }),
        text: with_text.then(|| text.to_owned()),
        commit: held.as_of.as_ref().and_then(|as_of| as_of.commit.clone()),
        changed_since: held.as_of.as_ref().map(|as_of| as_of.has_changed),
    }
}

fn write(thread: &AuditedThread, write: &Written) -> WriteJson {
    let mut rules = Vec::new();
    for (rule, standing) in &write.rules {
        let (state, evidence) = match standing {
            Standing::Held(evidence) => ("had".into(), Some(name_of(evidence))),
            Standing::Lacked(kind) => (name_of(kind), None),
            Standing::Unknown => ("unknown".into(), None),
        };
        rules.push(StandingJson {
            path: path(rule),
            state,
            evidence,
        });
    }
    WriteJson {
        thread: thread.thread.name.clone(),
        turn: write.turn,
        file: path(&write.file),
        rules,
    }
}

fn thread(audited: &AuditedThread) -> ThreadJson {
    let thread = &audited.thread;
    let sum = |count: fn(&Turn) -> u64| thread.turns.iter().map(count).fold(0, u64::saturating_add);
    let miss = |miss: &Miss| CacheMissJson {
        turn: miss.turn,
        cause: miss.cause,
        tokens: miss.tokens,
        is_estimate: miss.is_estimate,
    };
    ThreadJson {
        id: thread.name.clone(),
        kind: thread.kind.clone(),
        turns: thread.turns.len(),
        compactions: thread.compactions.clone(),
        resumes: thread.resumes.clone(),
        cache_misses: audited.misses.iter().map(miss).collect(),
        usage: ThreadUsageJson {
            input: sum(|turn| turn.input),
            cache_read: sum(|turn| turn.cache_read),
            cache_write: sum(|turn| turn.cache_write),
            output: sum(|turn| turn.output),
        },
    }
}

fn finding(finding: &Finding) -> AuditFindingJson {
    AuditFindingJson {
        kind: name_of(finding.kind),
        path: Some(path(&finding.path)),
        thread: finding.thread.clone(),
        turn: finding.turn,
        file: Some(path(&finding.file)),
        message: finding.message.clone(),
        fix: finding.fix.clone(),
        cache_break: None,
    }
}

fn cache_break(session: &Audited, thread: &Thread, miss: &Miss) -> AuditFindingJson {
    let (message, fix) = cache::words(session, miss);
    let (place, tool) = match &miss.changed {
        Some(Changed::Text { place, .. } | Changed::Setting(place)) => (Some(place.clone()), None),
        Some(Changed::Tool { name, .. }) => (Some("the tools".into()), Some(name.clone())),
        _ => (None, None),
    };
    AuditFindingJson {
        kind: "cache-break".into(),
        path: miss.file().map(path),
        thread: thread.name.clone(),
        turn: miss.turn,
        file: None,
        message,
        fix: fix.into(),
        cache_break: Some(CacheBreakJson {
            place,
            tool,
            tokens: miss.tokens,
        }),
    }
}

fn session(session: &Audited, with_text: bool) -> SessionJson {
    let mut loads = Vec::new();
    let mut writes = Vec::new();
    for audited in &session.threads {
        let turns = audited.thread.turns.len();
        for held in audited
            .held
            .iter()
            .filter(|held| held.load.first_turn <= turns)
        {
            loads.push(LoadJson {
                piece: piece(held, with_text),
                thread: audited.thread.name.clone(),
                first_turn: held.load.first_turn,
                last_turn: held.load.last_turn.unwrap_or(turns),
            });
        }
        writes.extend(audited.writes.iter().map(|one| write(audited, one)));
    }
    let mut findings: Vec<_> = session.findings.iter().map(finding).collect();
    for (thread, miss) in session.cache_breaks() {
        findings.push(cache_break(session, thread, miss));
    }
    SessionJson {
        id: session.session.id.clone(),
        harness: session.session.harness.clone(),
        version: session.version().map(str::to_owned),
        cwd: path(&session.session.folder),
        ended: session.session.ended.to_string(),
        turns: session.turns(),
        threads: session.threads.iter().map(thread).collect(),
        loads,
        writes,
        findings,
    }
}

fn add_notes(world: &World, session: &Audited) {
    for note in &session.notes {
        world
            .diagnostics
            .remark(format!("Session {}: {note}", session.session.id));
    }
}

pub(crate) fn sessions(world: &World, all: &[Audited], with_text: bool) -> String {
    let mut sessions = Vec::new();
    for one in all {
        add_notes(world, one);
        sessions.push(session(one, with_text));
    }
    document(world, AuditOutput { sessions })
}

pub(crate) fn turn(
    world: &World,
    session: &Audited,
    thread: &AuditedThread,
    turn: usize,
    with_text: bool,
) -> String {
    add_notes(world, session);
    let held = thread.held.iter().filter(|held| held.load.is_in(turn));
    document(
        world,
        TurnOutput {
            pieces: held.map(|held| piece(held, with_text)).collect(),
        },
    )
}

pub(crate) fn origin(
    world: &World,
    origin: Option<&Origin>,
    prompts: &[inctx_search::Message],
) -> String {
    let mut output = OriginOutput {
        places: Vec::new(),
        write: None,
    };
    if let Some(origin) = origin {
        add_notes(world, &origin.session);
        let thread = &origin.session.threads[origin.thread];
        output.write = Some(OriginJson {
            write: write(thread, &thread.writes[origin.write]),
            session: origin.session.session.id.clone(),
            harness: origin.session.session.harness.clone(),
            prompts: prompts.iter().map(super::search::message).collect(),
        });
    }
    document(world, output)
}

pub(crate) fn summary(world: &World, summary: &Summary) -> String {
    let mut output = SummaryOutput {
        session_count: summary.sessions,
        turns: summary.turns,
        rules: Vec::new(),
        skills: Vec::new(),
        unused: summary.unused(world).iter().map(path).collect(),
    };
    for (file, rule) in summary.rows() {
        output.rules.push(RuleUseJson {
            path: path(file),
            due: rule.due,
            in_time: rule.in_time,
            unknown: rule.unknown,
            ignored: rule.ignored,
            resident_tokens: rule.resident_tokens,
        });
    }
    for (file, skill) in &summary.skills {
        output.skills.push(SkillUseJson {
            path: path(file),
            listed: skill.listed,
            called: skill.called,
            resident_tokens: skill.resident_tokens,
        });
    }
    document(world, output)
}

pub(crate) fn forgotten(world: &World, sessions: &[Listed]) -> String {
    document(
        world,
        ForgetOutput {
            forgotten: sessions.iter().map(|session| session.id.clone()).collect(),
        },
    )
}
