//! What a repository is called in the memory, so that its clones and worktrees share their notes.

use std::path::{Path, PathBuf};

use gix::url::Scheme;

/// How far a chain of clones of local folders is followed.
const MAX_HOPS: usize = 8;

/// What a repository is called.
pub struct ProjectName {
    /// The name is like `github.com/acme/shop`, whatever the protocol and the login. Without a remote it is a folder.
    pub name: String,
    /// The main checkout's folder, which was the name before the repository had a remote.
    pub folder: String,
}

struct Repository {
    main_checkout: PathBuf,
    /// The address of `origin`, or else of the first remote.
    remote: Option<gix::Url>,
}

fn open(root: &Path) -> Option<Repository> {
    let repository = gix::open_opts(root, gix::open::Options::isolated()).ok()?;
    let mut main_checkout = dunce::canonicalize(repository.common_dir()).ok()?;
    if main_checkout.ends_with(".git") {
        main_checkout.pop();
    }
    let config = repository.config_snapshot();
    let mut names = vec!["origin".to_owned()];
    names.extend(
        repository
            .remote_names()
            .iter()
            .map(|name| name.to_string()),
    );
    let remote = names.iter().find_map(|name| {
        let url = config.string(&*format!("remote.{name}.url"))?;
        gix::url::parse(&*url).ok()
    });
    Some(Repository {
        main_checkout,
        remote,
    })
}

fn of_remote(url: &gix::Url) -> String {
    let name = format!(
        "{}/{}",
        url.host().unwrap_or_default(),
        url.path.to_string().trim_matches('/')
    );
    name.trim_end_matches(".git").to_lowercase()
}

/// Returns the project that a person means, who may name it by the address that it is cloned from.
pub fn named(text: &str) -> String {
    let is_address = text.contains("://") || text.starts_with("git@");
    match gix::url::parse(text) {
        Ok(url) if is_address && url.scheme != Scheme::File => of_remote(&url),
        _ => text.into(),
    }
}

/// Returns the name of the repository at `root`. A clone of a local folder has that folder's name.
pub fn name(root: &Path) -> ProjectName {
    let mut own_checkout = None;
    let mut source = root.to_owned();
    let mut remote_name = None;
    for _ in 0..MAX_HOPS {
        let Some(repository) = open(&source) else {
            break;
        };
        source = repository.main_checkout;
        own_checkout.get_or_insert_with(|| source.clone());
        let Some(url) = repository.remote else {
            break;
        };
        if url.scheme != Scheme::File {
            remote_name = Some(of_remote(&url));
            break;
        }
        source = inctx_files::paths::resolve(&source, url.path.to_string());
    }
    ProjectName {
        name: remote_name.unwrap_or_else(|| source.display().to_string()),
        folder: own_checkout
            .as_deref()
            .unwrap_or(root)
            .display()
            .to_string(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_address_of_a_repository_gives_one_name() {
        for (given, expected) in [
            ("git@example.com:Acme/shop.git", "example.com/acme/shop"),
            (
                "https://me:pw@example.com/acme/shop/",
                "example.com/acme/shop",
            ),
            (
                "ssh://git@example.com/acme/shop.git",
                "example.com/acme/shop",
            ),
            ("My Shop", "My Shop"),
            ("file:///srv/Shop", "file:///srv/Shop"),
        ] {
            assert_eq!(super::named(given), expected);
        }
    }
}
