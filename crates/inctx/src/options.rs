//! The options that every command takes.

use std::path::PathBuf;

use clap::ValueEnum;

#[derive(clap::Args)]
#[command(next_display_order = 100)]
pub(crate) struct Global {
    /// How to print the answer
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Look for system-wide files under DIR instead of /
    #[arg(long, global = true, value_name = "DIR")]
    pub system_root: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for `check` and `guard`
    Sarif,
    /// GitHub's annotations, for `check` and `guard`
    Github,
}
