use clap_complete::Shell;

/// Print a script that completes inctx's commands in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inctx completions bash > ~/.local/share/bash-completion/completions/inctx"
)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut command: clap::Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "inctx", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
