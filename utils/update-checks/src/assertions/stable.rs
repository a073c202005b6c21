//! Keeps the names that the old assertions gave to variables, so that one new instruction is a one-line diff and does
//! not renumber every `TMP` after it.
//!
//! Old and new lines are compared with their unsettled names blanked. A longest common subsequence pairs lines; each
//! pair proposes names; the largest set of proposals that do not contradict each other is adopted. Settled names make
//! more lines distinct, so the gaps between the adopted pairs are then treated in the same way. Ties are broken as
//! LLVM's script breaks them, or the two tools would undo each other's names.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::output::split_run;

/// A line with its variables taken out.
#[derive(Default)]
pub struct Outline<'a> {
    /// The text, with a NUL in place of each variable.
    pub text: String,
    pub names: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    /// The outline of an old assertion's pattern.
    pub fn of_pattern(pattern: &'a str) -> Self {
        let (mut outline, mut rest) = (Self::default(), pattern);
        while let Some(at) = rest.find("[[") {
            outline.text.push_str(&rest[..at]);
            let (name, after) = split_run(&rest[at + 2..], |c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
            let after = after.strip_prefix(':').map_or(after, |definition| split_run(definition, |c| c != ']').1);
            if let Some(after) = after.strip_prefix("]]").filter(|_| !name.is_empty()) {
                outline.text.push('\0');
                outline.names.push(name);
                rest = after;
            } else {
                outline.text.push('[');
                rest = &rest[at + 1..];
            }
        }
        outline.text.push_str(rest);
        outline
    }
}

/// A one-to-one relation between new names and old ones.
#[derive(Default)]
struct Renaming<'a> {
    old_of: FxHashMap<&'a str, &'a str>,
    taken: FxHashSet<&'a str>,
}

impl<'a> Renaming<'a> {
    fn allows(&self, (new, old): (&str, &str)) -> bool {
        self.old_of.get(new).map_or_else(|| !self.taken.contains(old), |known| *known == old)
    }

    fn add(&mut self, (new, old): (&'a str, &'a str)) {
        self.old_of.insert(new, old);
        self.taken.insert(old);
    }
}

/// Pairs of an old and a new line, by index, and the renaming that they agree on.
#[derive(Default)]
struct Faction<'a> {
    pairs: Vec<(usize, usize)>,
    renaming: Renaming<'a>,
}

/// The names of `new` that change, and what to. A name for which `is_fixed` holds is neither changed nor given away.
pub fn rename<'a>(
    old: &[Outline<'a>],
    new: &[Outline<'a>],
    is_fixed: impl Fn(&str) -> bool,
) -> FxHashMap<&'a str, String> {
    let names = |lines: &[Outline<'a>]| lines.iter().flat_map(|line| line.names.iter().copied()).collect::<Vec<_>>();
    let new_names = names(new);
    let mut settled = Renaming::default();
    names(old).iter().chain(&new_names).filter(|name| is_fixed(name)).for_each(|name| settled.add((name, name)));

    let mut gaps = vec![(0..old.len(), 0..new.len())];
    while let Some((old_gap, new_gap)) = gaps.pop() {
        let pairs = similar_lines(old, new, (&old_gap, &new_gap), &settled);
        let Some(faction) = largest_faction(old, new, pairs) else { continue };
        faction.renaming.old_of.into_iter().for_each(|names| settled.add(names));
        let (mut old_end, mut new_end) = (old_gap.end, new_gap.end);
        for (old_at, new_at) in faction.pairs.into_iter().rev() {
            gaps.push((old_at + 1..old_end, new_at + 1..new_end));
            (old_end, new_end) = (old_at, new_at);
        }
        gaps.push((old_gap.start..old_end, new_gap.start..new_end));
    }

    for &name in &new_names {
        if settled.allows((name, name)) {
            settled.add((name, name));
        }
    }
    let changed = settled.old_of.iter().filter(|(new, old)| new != old);
    let mut changes: FxHashMap<_, _> = changed.map(|(new, old)| (*new, (*old).to_owned())).collect();
    let mut invented = FxHashSet::default();
    for name in new_names.into_iter().filter(|name| !settled.old_of.contains_key(name)) {
        changes.entry(name).or_insert_with(|| {
            let fresh =
                next_free(name, |name| settled.taken.contains(name) || invented.contains(name) || is_fixed(name));
            invented.insert(fresh.clone());
            fresh
        });
    }
    changes
}

/// Counts up from the number that a name ends with.
pub fn next_free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let first = u64::from(name[stem.len()..].parse::<u32>().unwrap_or(1));
    (first..).map(|number| format!("{stem}{number}")).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Pairs lines of the two gaps that look alike, in order. Lines that repeat often are ignored, which bounds the work.
fn similar_lines(
    old: &[Outline<'_>],
    new: &[Outline<'_>],
    (old_gap, new_gap): (&Range<usize>, &Range<usize>),
    settled: &Renaming<'_>,
) -> Vec<(usize, usize)> {
    if old_gap.is_empty() || new_gap.is_empty() {
        return Vec::new();
    }
    let mut classes = FxHashMap::<_, (Vec<usize>, Vec<usize>)>::default();
    for at in old_gap.clone() {
        let names: Vec<_> = old[at].names.iter().map(|name| settled.taken.get(name)).collect();
        classes.entry((old[at].text.trim(), names)).or_default().0.push(at);
    }
    for at in new_gap.clone() {
        let names = new[at].names.iter().map(|name| settled.old_of.get(name)).collect();
        classes.entry((new[at].text.trim(), names)).and_modify(|class| class.1.push(at));
    }
    let mut classes: Vec<_> = classes.into_values().collect();
    classes.sort_unstable_by_key(|(olds, news)| (olds.len() * news.len(), olds[0]));
    let mut pairs = Vec::new();
    for (olds, news) in classes {
        if pairs.len() + olds.len() * news.len() > 2 * (old_gap.len() + new_gap.len()) {
            break;
        }
        pairs.extend(olds.iter().flat_map(|&old_at| news.iter().map(move |&new_at| (old_at, new_at))));
    }
    longest_chain(pairs)
}

/// The most pairs that increase in both members, by Hunt and Szymanski's method.
fn longest_chain(mut pairs: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    pairs.sort_unstable_by_key(|&(old_at, new_at)| (old_at, std::cmp::Reverse(new_at)));
    let (mut tails, mut before) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let length = tails.partition_point(|&tail| pairs[tail].1 < pair.1);
        before.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = index,
            None => tails.push(index),
        }
    }
    let mut chain: Vec<_> =
        std::iter::successors(tails.pop(), |&index| before[index]).map(|index| pairs[index]).collect();
    chain.reverse();
    chain
}

/// Puts each pair into the largest faction that can take it, and returns the largest in the end.
fn largest_faction<'a>(old: &[Outline<'a>], new: &[Outline<'a>], pairs: Vec<(usize, usize)>) -> Option<Faction<'a>> {
    let mut factions = Vec::<Faction<'a>>::new();
    for (old_at, new_at) in pairs {
        let proposals = || new[new_at].names.iter().copied().zip(old[old_at].names.iter().copied());
        let mut alone = Faction::default();
        if !proposals().all(|names| alone.renaming.allows(names).then(|| alone.renaming.add(names)).is_some()) {
            continue;
        }
        let open = factions.iter_mut().filter(|faction| proposals().all(|names| faction.renaming.allows(names)));
        if let Some(faction) = open.rev().max_by_key(|faction| faction.pairs.len()) {
            proposals().for_each(|names| faction.renaming.add(names));
            faction.pairs.push((old_at, new_at));
        } else {
            alone.pairs.push((old_at, new_at));
            factions.push(alone);
        }
    }
    factions.into_iter().rev().max_by_key(|faction| faction.pairs.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outlines(lines: &[String]) -> Vec<Outline<'_>> {
        lines.iter().map(|line| Outline::of_pattern(line)).collect()
    }

    #[test]
    fn no_two_variables_end_up_with_one_name() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut line = |_| format!("[[T{}]] = op{} [[T{}]]", random.u8(..9), random.u8(..3), random.u8(..9));
            let (old, new): (Vec<_>, Vec<_>) = ((0..8).map(&mut line).collect(), (0..8).map(&mut line).collect());
            let (old, new) = (outlines(&old), outlines(&new));
            let changes = rename(&old, &new, |name| name == "T0");
            let before: FxHashSet<_> = new.iter().flat_map(|line| line.names.iter().copied()).collect();
            let after: FxHashSet<_> =
                before.iter().map(|name| changes.get(name).map_or(*name, String::as_str)).collect();
            assert_eq!(after.len(), before.len());
            assert!(!changes.contains_key("T0") && changes.values().all(|name| name != "T0"));
        }
    }
}
