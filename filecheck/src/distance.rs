//! Edit distance, for near misses in the input and for misspelled words.

/// How far into the searched text a near miss is looked for.
const HORIZON: usize = 4096;
/// The distance from which nothing counts as near.
const FAR: usize = 50;

/// Where in `text` a line most resembles `example`, unless that is its very start or nothing comes near.
pub(crate) fn near_miss(example: &[u8], text: &[u8]) -> Option<usize> {
    let (mut best, mut best_score, mut lines) = (0, FAR as f64, 0_u32);
    for (at, &byte) in text.iter().enumerate().take(HORIZON) {
        lines += u32::from(byte == b'\n');
        if byte == b' ' || byte == b'\t' {
            continue;
        }
        let window = &text[at..text.len().min(at + example.len())];
        let candidate = &window[..memchr::memchr(b'\n', window).unwrap_or(window.len())];
        // A hundred lines further on weigh as much as one edit.
        let penalty = f64::from(lines) / 100.;
        let limit = (best_score - penalty + 0.001) as usize;
        let score = edit_distance(candidate, example, limit).map(|distance| distance as f64 + penalty);
        if let Some(score) = score.filter(|&score| score < best_score) {
            (best, best_score) = (at, score);
        }
    }
    (best != 0).then_some(best)
}

/// The fewest insertions, deletions and replacements that turn `a` into `b`, if `limit` of them can.
///
/// For each number of edits this finds how far each diagonal of the usual table can be followed (Ukkonen, 1985), so
/// the time goes by the limit and hardly by the lengths.
pub(crate) fn edit_distance(a: &[u8], b: &[u8], limit: usize) -> Option<usize> {
    let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (excess, limit) = (b.len() - a.len(), limit.min(b.len()));
    if excess > limit {
        return None;
    }
    // One more than the bytes of `a` consumed on each diagonal, or 0 if it is not reached yet.
    let (main, goal) = (limit + 1, limit + 1 + excess);
    let mut reach = vec![0_usize; 2 * limit + 3];
    for edits in 0..=limit {
        let spare = limit - edits;
        let first = (main - edits.min(a.len())).max(goal - spare);
        let mut left = reach[first - 1];
        for diagonal in first..=(main + edits).min(goal + spare) {
            let (own, right) = (reach[diagonal], reach[diagonal + 1]);
            let done = own.max(right).max(left.saturating_sub(1)).min(a.len()).min(b.len() + main - diagonal);
            let same = a[done..].iter().zip(&b[done + diagonal - main..]).take_while(|(a, b)| a == b).count();
            (left, reach[diagonal]) = (own, done + same + 1);
        }
        if reach[goal] > a.len() {
            return Some(edits);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::edit_distance;

    fn by_table(a: &[u8], b: &[u8]) -> usize {
        let mut row: Vec<_> = (0..=b.len()).collect();
        for (i, x) in a.iter().enumerate() {
            let mut next = vec![i + 1];
            for (j, y) in b.iter().enumerate() {
                next.push((row[j] + usize::from(x != y)).min(row[j + 1] + 1).min(next[j] + 1));
            }
            row = next;
        }
        row[b.len()]
    }

    #[test]
    fn agrees_with_the_full_table() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| (0..random.usize(..10)).map(|_| random.u8(..3)).collect::<Vec<_>>());
            let (expected, limit) = (by_table(&a, &b), random.usize(..12));
            assert_eq!(edit_distance(&a, &b, limit), (expected <= limit).then_some(expected), "{a:?} {b:?} {limit}");
        }
    }
}
