//! Telling whether two short texts say the same, and making names and quotes of them.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use inctx_files::secrets::redacted;
use inctx_memory::terms;

/// A compiled pattern, made once.
macro_rules! pattern {
    ($text:expr) => {{
        #[allow(clippy::unwrap_used, reason = "it is a constant, and the tests run it")]
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).unwrap());
        &*PATTERN
    }};
}
pub(crate) use pattern;

pub(crate) type Terms = BTreeSet<String>;

/// What any correction may have, whatever it is about.
const EMPTY_WORDS: &str = "no not nope don dont doesn didn isn never always stop instead rather than please use using used here there again \
    told tell said say asked remember must need just only also still yet now then actually wait hey ok okay yes thanks sorry let lets go ahead \
    try make sure right wrong correct work thing things one other another way mean meant want like think know see look repo repository project \
    codebase all any these those some more same else anything everything something back time times ever ll re ve up out about keep get quite forgot next \
    pls plz seriously really avoid prefer never rid without through thru via because shouldn won cant im ive";
const EMPTY_CHINESE: &str = "不要|不是|不对|不许|不准|不该|怎么|不用|不能|应该|必须|说过|说了|告诉|记住|总是|永远|一律|禁止|这个|那个|这里|这样|项目|仓库|我们|已经|以后|\
    多少次|谁让|使用|换成|改用|改成|再试|一次|一下|还是|而是|统一|[请别用要的了吧啊呢吗我你是再都又跟就把]";
/// A term that so many groups have picks none of them out.
const MAX_GROUPS_PER_TERM: usize = 200;

pub(crate) fn terms(text: &str) -> Terms {
    static EMPTY: LazyLock<Terms> =
        LazyLock::new(|| terms::telling(EMPTY_WORDS).into_iter().collect());
    // People write "hard-coded" and "hardcoded". Two secrets have nothing in common.
    let text = pattern!(r"(?i)\b(co|hard|re|pre|un|non)-|\[REDACTED\]").replace_all(text, "$1");
    terms::telling(&pattern!(EMPTY_CHINESE).replace_all(&text, " "))
        .into_iter()
        .filter(|term| !EMPTY.contains(term))
        .collect()
}

pub(crate) fn are_alike(one: &Terms, other: &Terms) -> bool {
    is_enough(one.intersection(other).count(), one, other)
}

fn is_enough(shared: usize, one: &Terms, other: &Terms) -> bool {
    shared >= 2
        && shared * 5 >= one.len().min(other.len()) * 3
        && shared * 10 >= one.len().max(other.len()) * 3
}

/// Each item joins the first group whose founder is like it. The groups hold indices.
pub(crate) fn groups(items: &[Terms]) -> Vec<Vec<usize>> {
    let (mut groups, mut by_term) = (Vec::<Vec<usize>>::new(), HashMap::<&str, Vec<usize>>::new());
    for (at, terms) in items.iter().enumerate() {
        let (rare, common): (Vec<_>, Vec<_>) = terms
            .iter()
            .filter_map(|term| by_term.get(&**term))
            .partition(|all| all.len() <= MAX_GROUPS_PER_TERM);
        let mut candidates: Vec<_> = rare.into_iter().flatten().copied().collect();
        candidates.sort_unstable();
        // A group comes once for each rare term that it shares, which rules out most of them without a comparison.
        let is_like = |run: &&[usize]| {
            let founder = &items[groups[run[0]][0]];
            // "Use pnpm" has one term, and says what "pnpm, not npm" does.
            founder.len() + terms.len() <= 3
                || (run.len() > 1
                    && is_enough(run.len() + common.len(), founder, terms)
                    && are_alike(founder, terms))
        };
        match candidates
            .chunk_by(|one, other| one == other)
            .find(is_like)
            .map(|run| run[0])
        {
            Some(group) => groups[group].push(at),
            None => {
                for term in terms {
                    by_term.entry(term).or_default().push(groups.len());
                }
                groups.push(vec![at]);
            }
        }
    }
    groups
}

/// The start of a text, as it stands there but for secrets.
pub(crate) fn quote(text: &str, chars: usize) -> String {
    format!("{:.chars$}", redacted(text.trim()))
        .trim_end()
        .into()
}

/// A name for a file.
pub(crate) fn slug(text: &str) -> String {
    let words = text
        .split(|mark: char| !mark.is_alphanumeric())
        .filter(|word| !terms::telling(word).is_empty());
    let name = words.take(5).collect::<Vec<_>>().join("-").to_lowercase();
    if name.is_empty() {
        "note".into()
    } else {
        format!("{name:.40}").trim_end_matches('-').into()
    }
}

/// The item that comes most often, or the first of those.
pub(crate) fn commonest<T, K: Eq + std::hash::Hash>(
    items: &[T],
    key: impl Fn(&T) -> K,
) -> Option<(&T, usize)> {
    let mut counts = HashMap::new();
    for item in items {
        *counts.entry(key(item)).or_insert(0) += 1;
    }
    items
        .iter()
        .rev()
        .map(|item| (item, counts[&key(item)]))
        .max_by_key(|(_, count)| *count)
}
