//! Structural patterns over source code, by ast-grep.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, Node, Pattern};
use ast_grep_language::SupportLang;
use inctx_core::internal::ranges;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    TypeScript,
    Tsx,
    JavaScript,
    Python,
    Go,
    Rust,
    Java,
    Shell,
}

use Language::*;

impl Language {
    pub(crate) const ALL: [Self; 8] = [TypeScript, Tsx, JavaScript, Python, Go, Rust, Java, Shell];

    pub(crate) fn of(file: &Path) -> Option<Self> {
        Some(match file.extension()?.to_str()? {
            "ts" | "mts" | "cts" => TypeScript,
            "tsx" => Tsx,
            "js" | "jsx" | "mjs" | "cjs" => JavaScript,
            "py" | "pyi" => Python,
            "go" => Go,
            "rs" => Rust,
            "java" => Java,
            "sh" | "bash" | "zsh" => Shell,
            _ => return None,
        })
    }

    fn grammar(self) -> SupportLang {
        match self {
            TypeScript => SupportLang::TypeScript,
            Tsx => SupportLang::Tsx,
            JavaScript => SupportLang::JavaScript,
            Python => SupportLang::Python,
            Go => SupportLang::Go,
            Rust => SupportLang::Rust,
            Java => SupportLang::Java,
            Shell => SupportLang::Bash,
        }
    }

    pub(crate) fn parse(self, text: &str) -> Option<Tree> {
        AstGrep::try_new(text, self.grammar()).ok()
    }
}

pub(crate) type Tree = AstGrep<StrDoc<SupportLang>>;
pub(crate) type Syntax<'a> = Node<'a, StrDoc<SupportLang>>;

pub(crate) struct Code {
    source: String,
    only: Option<Language>,
    /// By language, each made when it is first needed.
    patterns: [OnceCell<Option<Pattern>>; Language::ALL.len()],
}

impl Code {
    pub(crate) fn new(source: String, only: Option<Language>) -> Self {
        Self { source: source.trim().to_owned(), only, patterns: Default::default() }
    }

    pub(crate) fn is_for(&self, language: Language) -> bool {
        self.only.is_none_or(|only| only == language || (only, language) == (TypeScript, Tsx))
    }

    pub(crate) fn language_of(&self, file: &Path) -> Option<Language> {
        Language::of(file).filter(|language| self.is_for(*language))
    }

    /// None if it is not code in this language.
    pub(crate) fn pattern(&self, language: Language) -> Option<&Pattern> {
        self.patterns[language as usize].get_or_init(|| compile(&self.source, language)).as_ref()
    }
}

fn compile(source: &str, language: Language) -> Option<Pattern> {
    let grammar = language.grammar();
    let pattern = match language {
        // Outside a function Go reads a call with one argument as a conversion.
        Go if source.ends_with(')')
            && !source.contains(['=', '{'])
            && !source.starts_with("go ")
            && !source.starts_with("defer ") =>
        {
            Pattern::contextual(&format!("func _() {{\n{source}\n}}"), "call_expression", grammar)
        }
        _ => Pattern::try_new(source, grammar),
    };
    let is_balanced =
        ["()", "[]", "{}"].iter().all(|pair| source.matches(&pair[..1]).count() == source.matches(&pair[1..]).count());
    // The parser makes up a missing bracket, and the pattern then matches what nobody meant.
    pattern.ok().filter(|pattern| !pattern.has_error() && (is_balanced || source.contains(['"', '\''])))
}

/// Each match, with its text less comments.
pub(crate) fn matches(tree: &Tree, pattern: &Pattern) -> Vec<(Range<usize>, String)> {
    let bare = |node: &Syntax| {
        let comments: Vec<_> =
            node.dfs().filter(|part| part.kind().contains("comment")).map(|part| part.range()).collect();
        let kept = ranges::subtract(&[node.range()], &comments);
        (node.range(), kept.into_iter().map(|range| &tree.source()[range]).collect())
    };
    tree.root().find_all(pattern).map(|found| bare(&found)).collect()
}
