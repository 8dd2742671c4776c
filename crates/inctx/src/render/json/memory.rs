//! What `memory` and `serve` print. A note's path starts with its tier, and times are in RFC 3339.

use inctx_memory::access::{Policy, Role};
use inctx_memory::history::BlamedLine;
use inctx_memory::tokens::Token;
use inctx_memory::{
    ChangeOutcome, Hit, Note, NotePath, Operation, ProposalId, Report, ReportAction, Tier, Version,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::memory::time;

#[derive(Serialize, JsonSchema)]
pub(crate) struct ListOutput {
    project: Option<String>,
    entries: Vec<NoteJson>,
}

#[derive(Serialize, JsonSchema)]
struct NoteJson {
    path: String,
    sha256: String,
    version: i64,
    bytes: i64,
    summary: String,
    #[schemars(with = "String")]
    time: Timestamp,
}

impl ListOutput {
    pub(crate) fn new(project: Option<String>, notes: &[Note]) -> Self {
        let entries = notes
            .iter()
            .map(|note| NoteJson {
                path: note.path.clone(),
                sha256: note.sha256.clone(),
                version: note.version,
                bytes: note.size,
                summary: note.summary.clone(),
                time: time(note.updated),
            })
            .collect();
        Self { project, entries }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ReadOutput {
    pub path: String,
    pub sha256: String,
    pub text: String,
    pub version: i64,
}

/// What `write`, `edit`, `mv` and `rm` print. Any command that meets a conflict prints that too.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(crate) enum ChangeOutput {
    Written {
        path: String,
        sha256: String,
        version: i64,
    },
    Removed {
        path: String,
    },
    Proposed {
        path: String,
        #[schemars(with = "i64")]
        proposal: ProposalId,
    },
    /// Nothing was changed. The hash, text and version are the note's current ones, if the change was stale.
    Conflict {
        why: String,
        path: String,
        sha256: Option<String>,
        text: Option<String>,
        version: Option<i64>,
    },
}

impl ChangeOutput {
    pub(crate) fn new(path: &NotePath, outcome: &ChangeOutcome) -> Self {
        let path = path.to_string();
        match outcome {
            ChangeOutcome::Written(note) => Self::Written {
                path: note.path.clone(),
                sha256: note.sha256.clone(),
                version: note.version,
            },
            ChangeOutcome::Removed => Self::Removed { path },
            ChangeOutcome::Proposed(id) => Self::Proposed {
                path,
                proposal: *id,
            },
        }
    }

    pub(crate) fn conflict(why: String, path: &str, current: Option<&Note>) -> Self {
        Self::Conflict {
            why,
            path: path.into(),
            sha256: current.map(|note| note.sha256.clone()),
            text: current.map(|note| note.text.clone()),
            version: current.map(|note| note.version),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct HitJson {
    path: String,
    score: f64,
    snippet: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SearchOutput {
    hits: Vec<HitJson>,
}

impl SearchOutput {
    pub(crate) fn new(hits: &[Hit]) -> Self {
        let hits = hits
            .iter()
            .map(|hit| HitJson {
                path: hit.path.clone(),
                score: hit.score,
                snippet: hit.snippet.clone(),
            })
            .collect();
        Self { hits }
    }
}

#[derive(Serialize, JsonSchema)]
struct VersionJson {
    version: i64,
    sha256: Option<String>,
    author: String,
    #[schemars(with = "String")]
    time: Timestamp,
    path: Option<String>,
    /// The operation is `created`, `modified` or `deleted`.
    #[schemars(with = "String")]
    operation: Operation,
    agent: Option<String>,
    session: Option<String>,
    turn: Option<i64>,
    reason: Option<String>,
    #[schemars(with = "Option<i64>")]
    proposal: Option<ProposalId>,
    /// The time at which the version was redacted.
    #[schemars(with = "Option<String>")]
    redacted: Option<Timestamp>,
}

fn version(version: &Version) -> VersionJson {
    let stamp = version.stamp.clone();
    VersionJson {
        version: version.version,
        sha256: version.sha256.clone(),
        author: stamp.author,
        time: time(version.time),
        path: version.path.clone(),
        operation: version.operation,
        agent: stamp.agent,
        session: stamp.session,
        turn: stamp.turn,
        reason: stamp.reason,
        proposal: version.proposal,
        redacted: version.redacted.map(time),
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct LogOutput {
    versions: Vec<VersionJson>,
}

impl LogOutput {
    pub(crate) fn new(versions: &[Version]) -> Self {
        let versions = versions.iter().map(version).collect();
        Self { versions }
    }
}

#[derive(Serialize, JsonSchema)]
struct BlamedLineJson {
    #[serde(flatten)]
    origin: VersionJson,
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BlameOutput {
    lines: Vec<BlamedLineJson>,
}

impl BlameOutput {
    pub(crate) fn new(lines: &[BlamedLine]) -> Self {
        let lines = lines
            .iter()
            .map(|line| BlamedLineJson {
                origin: version(line.origin),
                text: line.text.into(),
            })
            .collect();
        Self { lines }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DiffOutput {
    pub path: String,
    pub from: i64,
    pub to: i64,
    pub diff: String,
}

#[derive(Serialize, JsonSchema)]
struct ReportJson {
    path: String,
    /// What became of the note. `conflict` and `refused` need a person.
    #[schemars(with = "String")]
    action: ReportAction,
    why: Option<String>,
}

/// What `restore`, `redact`, `sync` and `import` print.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ReportsOutput {
    changes: Vec<ReportJson>,
}

impl ReportsOutput {
    pub(crate) fn new(changes: &[Report]) -> Self {
        let changes = changes
            .iter()
            .map(|report| ReportJson {
                path: report.path.clone(),
                action: report.action.clone(),
                why: report.why.clone(),
            })
            .collect();
        Self { changes }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct MemoryIndexOutput {
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
struct PolicyJson {
    #[schemars(with = "String")]
    tier: Tier,
    review: bool,
    accept_from: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PoliciesOutput {
    policies: Vec<PolicyJson>,
}

impl PoliciesOutput {
    pub(crate) fn new(policies: &[(Tier, Policy)]) -> Self {
        let policies = policies
            .iter()
            .map(|&(tier, policy)| PolicyJson {
                tier,
                review: policy.review,
                accept_from: policy.accept_from,
            })
            .collect();
        Self { policies }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewTokenOutput {
    pub name: String,
    pub token: String,
}

#[derive(Serialize, JsonSchema)]
struct TokenJson {
    name: String,
    #[schemars(with = "String")]
    role: Role,
    user: String,
    #[schemars(with = "Vec<String>")]
    tiers: Vec<Tier>,
    /// The projects that the token is for. Null stands for all of them.
    projects: Option<Vec<String>>,
    #[schemars(with = "String")]
    created: Timestamp,
    #[schemars(with = "Option<String>")]
    revoked: Option<Timestamp>,
}

fn token(token: &Token) -> TokenJson {
    let grant = token.grant.clone();
    TokenJson {
        name: token.name.clone(),
        role: grant.role,
        user: grant.user,
        tiers: grant.tiers,
        projects: grant.projects,
        created: time(token.created),
        revoked: token.revoked.map(time),
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TokensOutput {
    tokens: Vec<TokenJson>,
}

impl TokensOutput {
    pub(crate) fn new(tokens: &[Token]) -> Self {
        let tokens = tokens.iter().map(token).collect();
        Self { tokens }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ServeOutput {
    pub url: String,
}
