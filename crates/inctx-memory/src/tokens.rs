//! A server's tokens, and the store's policies. Whoever can open the store itself manages them.

use inctx_files::sha256;

use crate::access::{Grant, Policy};
use crate::{Error, Result, Store, Tier, content};

pub struct Token {
    pub name: String,
    pub grant: Grant,
    pub created: i64,
    pub revoked: Option<i64>,
}

pub(crate) fn parsed<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| Error::Invalid(format!("a record in the store cannot be read: {cause}")))
}

fn token(row: inctx_store::TokenRow) -> Result<Token> {
    Ok(Token {
        grant: parsed(&row.grant)?,
        name: row.name,
        created: row.created,
        revoked: row.revoked,
    })
}

/// Returns 256 random bits in hex.
pub fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::Invalid(format!("the system gave no random bytes: {cause}")))?;
    Ok(sha256(&bytes))
}

/// Returns the secret, of which the store keeps only the hash.
pub fn add(store: &Store, name: &str, grant: &Grant) -> Result<String> {
    content::check("the token's name", name)?;
    let secret = format!("inctx_{}", random()?);
    let hash = sha256(secret.as_bytes());
    let grant = serde_json::json!(grant).to_string();
    if name.trim().is_empty() || !store.write(|| store.add_token(name, &hash, &grant))? {
        return Err(Error::Invalid(format!(
            "the name `{name}` is empty, or another token's"
        )));
    }
    Ok(secret)
}

pub fn revoke(store: &Store, name: &str) -> Result<()> {
    if !store.write(|| store.revoke_token(name))? {
        return Err(Error::NotFound(format!("live token `{name}`")));
    }
    Ok(())
}

pub fn all(store: &Store) -> Result<Vec<Token>> {
    store.tokens()?.into_iter().map(token).collect()
}

pub fn find(store: &Store, secret: &str) -> Result<Option<Token>> {
    store
        .token(&sha256(secret.as_bytes()))?
        .map(token)
        .transpose()
}

pub fn policy(store: &Store, tier: Tier) -> Result<Policy> {
    store
        .policy(tier.name())?
        .map_or(Ok(Policy::default()), |text| parsed(&text))
}

pub fn set_policy(store: &Store, tier: Tier, policy: Policy) -> Result<()> {
    if tier == Tier::Org && policy.accept_from.is_some() {
        return Err(Error::Invalid(
            "only a person can accept a change to /org".into(),
        ));
    }
    Ok(store.write(|| store.set_policy(tier.name(), &serde_json::json!(policy).to_string()))?)
}
