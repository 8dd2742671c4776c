//! What providers charge for input.

use std::collections::BTreeMap;

use inctx_harness::config::Price;

pub const PRICES_DATE: &str = "2026-12";

/// Each row is a part of a model's name, and the list prices of a million tokens in US dollars: fresh, read from the
/// cache, and written to it.
#[rustfmt::skip]
const PRICES: &[(&str, f64, f64, f64)] = &[
    ("claude-fable-5", 10.0, 1.0, 12.5),
    ("claude-fable-5-1", 10.0, 0.25, 12.5),
    ("claude-fable-5-2", 8.0, 0.2, 10.0),
    ("claude-opus", 5.0, 0.5, 6.25),
    ("claude-opus-4-1", 15.0, 1.5, 18.75),
    ("claude-opus-5-5", 4.0, 0.2, 5.0),
    ("claude-sonnet-4", 3.0, 0.3, 3.75),
    ("claude-sonnet-5", 2.0, 0.2, 2.5),
    ("claude-sonnet-5-5", 2.0, 0.1, 2.5),
    ("claude-haiku-4", 1.0, 0.1, 1.25),
    ("claude-haiku-5", 0.1, 0.01, 0.125),
    ("gpt-5", 1.25, 0.125, 1.25),
    ("gpt-5-mini", 0.25, 0.025, 0.25),
    ("gpt-5-2", 1.75, 0.175, 1.75),
    ("gpt-5-3", 1.75, 0.175, 1.75),
    ("gpt-5-4", 2.5, 0.25, 2.5),
    ("gpt-5-4-mini", 0.75, 0.075, 0.75),
    ("gpt-5-5", 5.0, 0.5, 5.0),
    ("gpt-5-6", 5.0, 0.5, 6.25),
    ("gpt-5-6-terra", 2.0, 0.2, 2.5),
    ("gpt-5-6-luna", 0.2, 0.02, 0.25),
    ("gpt-6-sol", 2.0, 0.2, 2.5),
    ("gpt-6-1-sol", 2.0, 0.1, 2.5),
    ("gpt-6-2-sol", 2.0, 0.1, 2.5),
    ("gpt-6-astra", 10.0, 1.0, 12.5),
    ("gpt-6-2-astra", 8.0, 0.4, 10.0),
    ("gemini-2-5-pro", 1.25, 0.125, 1.25),
    ("gemini-2-5-flash", 0.3, 0.03, 0.3),
    ("gemini-3-1-pro", 2.0, 0.2, 2.0),
    ("gemini-3-flash", 0.5, 0.05, 0.5),
    ("gemini-3-5-flash", 1.5, 0.15, 1.5),
];

/// A model with one of these in its name costs several times more or less than its namesake.
const TIERS: [&str; 4] = ["-mini", "-nano", "-lite", "-pro"];

/// Gateways spell `claude-opus-4-6` as `claude-opus-4.6`.
fn plain(name: &str) -> String {
    name.to_lowercase().replace('.', "-")
}

/// Returns the price whose name is the longest part of the model's. The team's own come before the table.
pub(crate) fn price_of(model: &str, own: &BTreeMap<String, Price>) -> Option<Price> {
    let model = plain(model);
    let fitting = own.iter().filter(|(name, _)| model.contains(&plain(name)));
    if let Some((_, price)) = fitting.max_by_key(|(name, _)| name.len()) {
        return Some(*price);
    }
    let fitting = PRICES.iter().filter(|(name, ..)| {
        model.contains(name)
            && TIERS
                .iter()
                .all(|tier| model.contains(tier) == name.contains(tier))
    });
    let (_, input, read, write) = *fitting.max_by_key(|(name, ..)| name.len())?;
    Some(Price {
        input,
        cache_read: Some(read),
        cache_write: Some(write),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_decides_and_the_teams_own_come_first() {
        let own = BTreeMap::from([(
            "haiku".to_owned(),
            Price {
                input: 7.0,
                cache_read: None,
                cache_write: None,
            },
        )]);
        let input = |model| price_of(model, &own).map(|price| price.input);
        assert_eq!(input("anthropic/claude-opus-5.5"), Some(4.0));
        assert_eq!(input("claude-opus-4-6"), Some(5.0));
        assert_eq!(input("claude-haiku-4-5"), Some(7.0));
        assert_eq!(input("qwen"), None);
        assert_eq!(input("gpt-5-mini"), Some(0.25));
        assert_eq!(input("gpt-5-nano"), None);
    }
}
