//! Joins corrections that are about one thing, and have few words in common.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use crate::words::{Terms, terms};

/// Words of all programming, which alone do not make two remarks one.
const COMMON_WORDS: &str = "add change fix make put write read run call check create remove delete drop edit update move set pass open show give take \
    leave turn start end need work test file folder code function method line name commit git branch pr main new old first last before after into \
    under over off why there been does each every both most much very too well good bad fine real actual case part place point issue bug problem \
    error type value data user page app service api config doc log message command directly already yourself \
    代码 文件 测试 函数 方法 提交 直接 自己 问题 数据 接口 页面 需要 可以 麻烦";
/// A longer remark has any word by chance.
const MAX_TERMS: usize = 9;
/// A word in more wordings than this is what the whole project is about.
const MAX_WORDINGS: usize = 40;
/// A group so large is a correction of its own, which one word does not tie to another.
const STANDS_ALONE: usize = 3;

/// The terms that recur in a third of these remarks, and in how many.
fn core<'a>(remarks: &'a [Terms], members: &[usize]) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for term in members.iter().flat_map(|at| &remarks[*at]) {
        *counts.entry(&**term).or_default() += 1;
    }
    counts.retain(|_, count| *count > 1 && *count * 3 >= members.len());
    counts
}

fn shared(remark: &Terms, core: &BTreeMap<&str, usize>) -> usize {
    remark
        .iter()
        .filter(|term| core.contains_key(term.as_str()))
        .count()
}

/// Remarks with a word in common are about one thing if, for two in five, the core is much of what they say.
fn is_topic(remarks: &[Terms], members: &[usize], core: &BTreeMap<&str, usize>) -> bool {
    let is_close =
        |remark: &&Terms| shared(remark, core) > 1 && shared(remark, core) * 5 >= remark.len() * 2;
    let close = members
        .iter()
        .map(|at| &remarks[*at])
        .filter(is_close)
        .count();
    close > 1 && close * 5 >= members.len() * 2
}

/// By each telling word, the remarks that have it. One wording that came many times is there twice.
fn by_word(remarks: &[Terms]) -> BTreeMap<&str, Vec<usize>> {
    static COMMON: LazyLock<Terms> = LazyLock::new(|| terms(COMMON_WORDS));
    let (mut all, mut seen) = (BTreeMap::<&str, Vec<usize>>::new(), HashSet::new());
    let mut is_new = |own| seen.insert((own, 1)) || seen.insert((own, 2));
    for (at, own) in remarks
        .iter()
        .enumerate()
        .filter(|(_, own)| own.len() <= MAX_TERMS && is_new(*own))
    {
        for word in own.difference(&COMMON) {
            all.entry(word).or_default().push(at);
        }
    }
    all.retain(|_, members| (2..=MAX_WORDINGS).contains(&members.len()));
    all
}

/// Joins the `groups` of close remarks, which hold indices with the earliest first.
pub(crate) fn topics(remarks: &[Terms], mut groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let mut group_of = vec![0; remarks.len()];
    for (group, members) in groups.iter().enumerate() {
        for at in members {
            group_of[*at] = group;
        }
    }
    let (by_word, mut taken) = (by_word(remarks), HashSet::new());
    let mut candidates = Vec::from_iter(by_word.values());
    candidates.sort_by_key(|members| std::cmp::Reverse(members.len()));
    for members in candidates {
        let is_free = |at: &usize| !taken.contains(&group_of[*at]);
        let mut members = Vec::from_iter(members.iter().copied().filter(is_free));
        let core = core(remarks, &members);
        if !is_topic(remarks, &members, &core) {
            continue;
        }
        // Others belong to it by a word of the core that is found mostly here.
        for (word, count) in &core {
            let others = by_word.get(word).filter(|others| others.len() <= count * 2);
            members.extend(others.into_iter().flatten().copied().filter(is_free));
        }
        let belongs = |at: &&usize| {
            groups[group_of[**at]].len() < STANDS_ALONE || shared(&remarks[**at], &core) > 1
        };
        let joined: BTreeSet<_> = members
            .iter()
            .filter(belongs)
            .map(|at| group_of[*at])
            .collect();
        let mut all: Vec<_> = joined
            .iter()
            .flat_map(|group| std::mem::take(&mut groups[*group]))
            .collect();
        all.sort_unstable();
        groups.push(all);
        taken.extend(joined);
    }
    groups.retain(|members| !members.is_empty());
    groups
}
