//! Policies and tokens, which are set on the store itself.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use inctx_memory::access::{Grant, Role};
use inctx_memory::{Tier, project, tokens};

use super::context::Context;
use crate::Answer;
use crate::render::json::memory::{NewTokenOutput, PoliciesOutput, TokensOutput};
use crate::render::memory as render;

/// Show or set what goes through review
#[derive(clap::Args)]
pub(super) struct Policy {
    /// org, project, user or agent
    tier: Option<Tier>,
    /// Whether every write but an admin's becomes a proposal
    #[arg(
        long,
        value_name = "true|false",
        requires = "tier",
        hide_possible_values = true
    )]
    review: Option<bool>,
    /// Accept a dream's note if it was seen in N sessions; 0 for never
    #[arg(long, value_name = "N", requires = "tier")]
    accept_from: Option<usize>,
}

impl Policy {
    pub(super) fn run(&self, context: &Context) -> Result<Answer> {
        let store = &context.place.store()?;
        if let Some(tier) = self.tier {
            let mut policy = tokens::policy(store, tier)?;
            policy.review = self.review.unwrap_or(policy.review);
            policy.accept_from = self
                .accept_from
                .or(policy.accept_from)
                .filter(|least| *least > 0);
            tokens::set_policy(store, tier, policy)?;
        }
        let all = Tier::ALL
            .into_iter()
            .map(|tier| Ok((tier, tokens::policy(store, tier)?)))
            .collect::<Result<Vec<_>>>()?;
        Ok(context.answer(PoliciesOutput::new(&all), || render::policies(&all)))
    }
}

#[derive(clap::Subcommand)]
pub(super) enum Token {
    /// Make a token and print it; only its hash is kept
    Add {
        /// The author of what is written with it
        name: String,
        /// A reader reads, an agent writes, a member restores and reviews, and an admin does all
        #[arg(long, default_value = "agent", value_parser = PossibleValuesParser::new(["reader", "agent", "member", "admin"]).try_map(|name| serde_json::from_value::<Role>(name.into())))]
        role: Role,
        /// Whose /user it has [default: NAME]
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// The tiers that it is for [default: all]
        #[arg(long, value_name = "TIER,...", value_delimiter = ',')]
        tiers: Vec<Tier>,
        /// The projects that it is for, where `.` is this one [default: all]
        #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
        projects: Vec<String>,
    },
    /// List the tokens
    Ls,
    /// End a token, on all servers at once
    Revoke { name: String },
}

impl Token {
    pub(super) fn run(&self, context: &Context) -> Result<Answer> {
        let store = &context.place.store()?;
        match self {
            Self::Add {
                name,
                role,
                user,
                tiers,
                projects,
            } => {
                let named = |name: &String| match &context.place.caller.project {
                    Some(own) if name == "." => own.clone(),
                    _ => project::named(name),
                };
                let mut grant = Grant::everything(user.as_ref().unwrap_or(name).clone());
                grant.role = *role;
                if !tiers.is_empty() {
                    grant.tiers.clone_from(tiers);
                }
                if !projects.is_empty() {
                    grant.projects = Some(projects.iter().map(named).collect());
                }
                let secret = tokens::add(store, name, &grant)?;
                let fields = NewTokenOutput {
                    name: name.clone(),
                    token: secret.clone(),
                };
                return Ok(context.answer(fields, || format!("{secret}\n")));
            }
            Self::Revoke { name } => tokens::revoke(store, name)?,
            Self::Ls => {}
        }
        let all = tokens::all(store)?;
        Ok(context.answer(TokensOutput::new(&all), || render::tokens(&all)))
    }
}
