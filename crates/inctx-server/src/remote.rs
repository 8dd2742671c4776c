//! The memory through a server.

use std::cell::Cell;
use std::time::Duration;

use inctx_files::root_cause;
use inctx_memory::proposal::{Decision, Draft, Proposal};
use inctx_memory::{
    Base, Edit, Error, Hit, Listing, Memory, Note, NotePath, Outcome, Report, Result, Rollback,
    Stamp, Tier, Version, VersionFilter,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::failure::ErrorBody;
use crate::wire::{self, MAX_PAGE, Me, NOTE, Page, VERSION};

pub struct Remote {
    client: Client,
    address: String,
    token: String,
    headers: Vec<(&'static str, String)>,
    /// The proposal that the last refused change became.
    proposed: Cell<Option<i64>>,
}

fn unreachable(cause: reqwest::Error) -> Error {
    let place = cause
        .url()
        .map(|url| format!("{}: ", url.origin().ascii_serialization()))
        .unwrap_or_default();
    Error::Server(format!("{place}{}", root_cause(&cause)))
}

/// The fields that are not null.
fn given(mut fields: Value) -> Value {
    fields
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    fields
}

impl Remote {
    /// The server takes the author from the token.
    pub fn new(
        address: &str,
        token: String,
        project: Option<String>,
        Stamp {
            agent,
            session,
            turn,
            reason,
            ..
        }: Stamp,
    ) -> Result<Self> {
        let turn = turn.map(|turn| turn.to_string());
        let all = [
            ("x-inctx-project", project),
            ("x-inctx-agent", agent),
            ("x-inctx-session", session),
            ("x-inctx-turn", turn),
            ("x-inctx-reason", reason),
        ];
        let headers = all
            .into_iter()
            .filter_map(|(name, text)| {
                Some((
                    name,
                    utf8_percent_encode(&text?, NON_ALPHANUMERIC).to_string(),
                ))
            })
            .collect();
        let client = inctx_http::blocking_client(address).timeout(Duration::from_secs(300));
        Ok(Self {
            client: client.build().map_err(unreachable)?,
            address: address.trim_end_matches('/').into(),
            token,
            headers,
            proposed: Cell::default(),
        })
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self
            .client
            .request(method, format!("{}/v1/{route}", self.address))
            .bearer_auth(self.token.trim());
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        })
    }

    fn in_store(&self, method: Method, tier: Tier, route: &str) -> RequestBuilder {
        self.request(method, &format!("memory_stores/{}/{route}", tier.name()))
    }

    fn send<T: DeserializeOwned>(&self, tier: Tier, request: RequestBuilder) -> Result<T> {
        let response = request.send().map_err(unreachable)?;
        let (status, body) = (response.status(), response.bytes().map_err(unreachable)?);
        let foreign = |_| {
            Error::Server(format!(
                "it answered {status}, and not as `inctx serve` does"
            ))
        };
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(foreign);
        }
        let detail = serde_json::from_slice::<ErrorBody>(&body)
            .map_err(foreign)?
            .error;
        self.proposed.set(detail.proposal_id);
        Err(detail.into_error(tier))
    }

    fn post<T: DeserializeOwned>(&self, tier: Tier, route: &str, body: Value) -> Result<T> {
        self.send(
            tier,
            self.in_store(Method::POST, tier, route)
                .query(&[("view", "full")])
                .json(&body),
        )
    }

    fn pages<T: DeserializeOwned>(
        &self,
        tier: Tier,
        route: &str,
        mut query: Value,
        with_text: bool,
        limit: Option<usize>,
    ) -> Result<Vec<T>> {
        let (mut all, limit) = (Vec::new(), limit.unwrap_or(usize::MAX));
        query["view"] = if with_text { "full" } else { "basic" }.into();
        while all.len() < limit {
            query["limit"] = (limit - all.len()).min(MAX_PAGE).into();
            let page: Page<T> = self.send(
                tier,
                self.in_store(Method::GET, tier, route)
                    .query(&given(query.clone())),
            )?;
            all.extend(page.data);
            let Some(next) = page.next_page else { break };
            query["page"] = next.into();
        }
        Ok(all)
    }

    fn try_change(&self, path: &NotePath, edit: Edit, base: &Base) -> Result<Outcome> {
        let (tier, current) = (path.tier, self.get(path)?);
        let written = |note: wire::Note| Outcome::Written(note.into_note(tier));
        let hash = if let Base::Hash(hash) | Base::Merge(hash) = base {
            Some(hash)
        } else {
            None
        };
        let precondition = hash.map(
            |hash| json!({"type": "content_sha256", "content_sha256": hash, "merge": matches!(base, Base::Merge(_))}),
        );
        let route = format!(
            "memories/{}",
            wire::id(NOTE, current.as_ref().map_or(0, |note| note.id))
        );
        match (edit, current) {
            (Edit::Write(text), current) if *base == Base::Absent || (current.is_none() && hash.is_none()) => {
                match self.post(tier, "memories", json!({"path": wire::inner(path.as_str()), "content": text})) {
                    Err(Error::Taken { path: other, .. }) if other == path.as_str() => {
                        Err(Error::Stale { path: other, current: self.get(path)?.map(Box::new) })
                    }
                    created => created.map(written),
                }
            }
            (Edit::Write(_), None) => Err(Error::Stale { path: path.to_string(), current: None }),
            (_, None) => Err(Error::no_note(path)),
            (_, Some(note)) if *base == Base::Absent => {
                Err(Error::Stale { path: path.to_string(), current: Some(note.into()) })
            }
            (Edit::Write(text), _) => {
                self.post(tier, &route, json!({"content": text, "precondition": precondition})).map(written)
            }
            (Edit::Move(to, _), _) if to.tier != tier => Err(Error::other_tier()),
            (Edit::Move(to, text), _) => self
                .post(
                    tier,
                    &route,
                    json!({"path": wire::inner(to.as_str()), "content": text, "precondition": precondition}),
                )
                .map(written),
            (Edit::Remove, _) => self
                .send(tier, self.in_store(Method::DELETE, tier, &route).query(&[("expected_content_sha256", hash)]))
                .map(|_: Value| Outcome::Removed),
        }
    }
}

impl Memory for Remote {
    fn caller(&self) -> Result<String> {
        self.send(Tier::Project, self.request(Method::GET, "me"))
            .map(|me: Me| format!("{} {}", me.user, me.name))
    }

    fn tiers(&self) -> Result<Vec<Tier>> {
        self.send(Tier::Project, self.request(Method::GET, "me"))
            .map(|me: Me| me.tiers)
    }

    fn list(&self, tier: Tier, listing: &Listing) -> Result<Vec<Note>> {
        let query = json!({"path_prefix": wire::inner(&listing.prefix), "page": listing.after.as_deref().map(wire::inner), "newest_first": listing.is_newest_first});
        Ok(self
            .pages::<wire::Note>(tier, "memories", query, listing.with_text, listing.limit)?
            .into_iter()
            .map(|note| note.into_note(tier))
            .collect())
    }

    fn get(&self, path: &NotePath) -> Result<Option<Note>> {
        let mut found = self.pages::<wire::Note>(
            path.tier,
            "memories",
            json!({"path": wire::inner(path.as_str())}),
            true,
            None,
        )?;
        Ok(found.pop().map(|note| note.into_note(path.tier)))
    }

    fn change(&self, path: &NotePath, edit: Edit, base: Base) -> Result<Outcome> {
        let outcome = match self.try_change(path, edit.clone(), &base) {
            // Someone made it between the look and the write.
            Err(Error::Stale { .. }) if base == Base::Any => self.try_change(path, edit, &base),
            outcome => outcome,
        };
        self.proposed
            .take()
            .map_or(outcome, |id| Ok(Outcome::Proposed(id)))
    }

    fn versions(
        &self,
        tier: Tier,
        path: Option<&NotePath>,
        filter: &VersionFilter,
    ) -> Result<Vec<Version>> {
        let query = json!({
            "path": path.map(|path| wire::inner(path.as_str())),
            "memory_id": filter.note.map(|id| wire::id(NOTE, id)),
            "content_sha256": filter.sha256,
            "operation": filter.operation,
            "session_id": filter.session,
            "api_key_id": filter.author,
            "created_at[gte]": filter.from.map(wire::time),
            "created_at[lte]": filter.until.map(wire::time),
            "page": filter.before_id.map(|id| wire::id(VERSION, id)),
        });
        let found = self
            .pages::<wire::Version>(
                tier,
                "memory_versions",
                query,
                filter.with_text,
                filter.limit,
            )?
            .into_iter();
        Ok(found
            .map(|version| version.into_version(tier))
            .filter(|version| filter.id.is_none_or(|id| id == version.id))
            .collect())
    }

    fn search(&self, tier: Option<Tier>, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let query = given(
            json!({"query": format!("{query:.2000}").replace('\0', " "), "tier": tier, "limit": limit.clamp(1, MAX_PAGE)}),
        );
        self.send(
            Tier::Project,
            self.request(Method::GET, "search").query(&query),
        )
        .map(|page: Page<_>| page.data)
    }

    fn restore(&self, tier: Tier, rollback: &Rollback) -> Result<Vec<Report>> {
        self.post(tier, "restore", json!(rollback))
            .map(|page: Page<_>| page.data)
    }

    fn redact(&self, tier: Tier, secret: &str) -> Result<Vec<Report>> {
        self.post(tier, "redact", json!({"secret": secret}))
            .map(|page: Page<_>| page.data)
    }

    fn redact_version(&self, tier: Tier, id: i64) -> Result<Version> {
        self.post(
            tier,
            &format!("memory_versions/{}/redact", wire::id(VERSION, id)),
            json!({}),
        )
        .map(|version: wire::Version| version.into_version(tier))
    }

    fn import(&self, tier: Tier, versions: &[Version]) -> Result<Report> {
        self.post(tier, "import", json!({"versions": versions}))
    }

    fn proposals(&self, tier: Tier) -> Result<Vec<Proposal>> {
        self.pages(tier, "proposals", json!({}), true, None)
    }

    fn propose(&self, draft: Draft) -> Result<Proposal> {
        self.post(draft.tier()?, "proposals", json!(draft))
    }

    fn decide(&self, tier: Tier, id: i64, decision: &Decision) -> Result<Proposal> {
        self.post(tier, &format!("proposals/{id}"), json!(decision))
    }
}
