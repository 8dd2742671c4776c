//! What a repository is called in the memory, so that its clones and worktrees share their notes.

use std::path::{Path, PathBuf};

use gix::url::Scheme;

/// A clone of a clone of a folder, and so on.
const MAX_HOPS: usize = 8;

/// The main checkout, and the address of `origin` or else of the first remote.
fn look(root: &Path) -> Option<(PathBuf, Option<gix::Url>)> {
    let repository = gix::open_opts(root, gix::open::Options::isolated()).ok()?;
    let (common, config) = (
        dunce::canonicalize(repository.common_dir()).ok()?,
        repository.config_snapshot(),
    );
    let names = ["origin".to_owned()].into_iter().chain(
        repository
            .remote_names()
            .into_iter()
            .map(|name| name.to_string()),
    );
    let url = names
        .into_iter()
        .find_map(|name| gix::url::parse(&*config.string(&*format!("remote.{name}.url"))?).ok());
    Some((
        common
            .parent()
            .filter(|_| common.ends_with(".git"))
            .unwrap_or(&common)
            .to_owned(),
        url,
    ))
}

fn of_remote(url: &gix::Url) -> String {
    let name = format!(
        "{}/{}",
        url.host().unwrap_or_default(),
        url.path.to_string().trim_matches('/')
    );
    name.trim_end_matches(".git").to_lowercase()
}

/// A project as a person names it, which may be by the address that it is cloned from.
pub fn named(text: &str) -> String {
    let is_address = text.contains("://") || text.starts_with("git@");
    let url = gix::url::parse(text)
        .ok()
        .filter(|url| is_address && url.scheme != Scheme::File);
    url.map_or(text.into(), |url| of_remote(&url))
}

/// Such as `github.com/acme/shop`, whatever the protocol and the login. Without a remote it is the main checkout's folder,
/// which is also the second value.
pub fn name(root: &Path) -> (String, String) {
    let (mut folder, mut own) = (root.to_owned(), None);
    for _ in 0..MAX_HOPS {
        let Some((main, url)) = look(&folder) else {
            break;
        };
        let own = own.get_or_insert(main.display().to_string());
        folder = main;
        match url {
            Some(url) if url.scheme == Scheme::File => {
                folder = inctx_files::paths::resolve(&folder, url.path.to_string())
            }
            Some(url) => return (of_remote(&url), own.clone()),
            None => break,
        }
    }
    (
        folder.display().to_string(),
        own.unwrap_or_else(|| root.display().to_string()),
    )
}
