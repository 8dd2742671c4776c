//! Sets of byte ranges.

use std::ops::Range;

/// Returns the same bytes as sorted ranges that neither touch nor are empty.
pub fn merge(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

pub fn subtract(from: &[Range<usize>], remove: &[Range<usize>]) -> Vec<Range<usize>> {
    let remove = merge(remove.to_vec());
    let mut left = Vec::new();
    for range in merge(from.to_vec()) {
        let mut start = range.start;
        let first = remove.partition_point(|hole| hole.end <= range.start);
        for hole in remove[first..]
            .iter()
            .take_while(|hole| hole.start < range.end)
        {
            left.push(start..hole.start);
            start = hole.end;
        }
        left.push(start..range.end);
    }
    left.retain(|range| !range.is_empty());
    left
}

pub fn total(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(ExactSizeIterator::len).sum()
}

/// Whether `offset` lies in one of these sorted ranges.
pub fn contain(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end <= offset))
        .is_some_and(|range| range.contains(&offset))
}

#[cfg(test)]
mod tests {
    #[test]
    fn holes_split_and_shorten_ranges() {
        assert_eq!(
            super::subtract(&[0..10, 20..30], &[8..22, 2..4, 29..40]),
            [0..2, 4..8, 22..29]
        );
    }
}
