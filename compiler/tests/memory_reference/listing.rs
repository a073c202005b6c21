//! What is compared of two listings.

use std::collections::BTreeMap;

/// The instructions of each function in a listing.
pub fn functions(listing: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut found, mut current) = (BTreeMap::<_, Vec<_>>::new(), None);
    for line in listing.lines() {
        let code = line.split(';').next().unwrap_or_default().trim();
        if line.contains("; @") {
            current = code.strip_suffix(':');
        } else if code.starts_with(".section") || code.starts_with(".Lfunc_end") {
            current = None;
        } else if let Some(name) = current.filter(|_| !code.is_empty() && !code.starts_with('.')) {
            // A label has the number of its function in the module.
            found.entry(name).or_default().push(code.split(" .LBB").next().unwrap_or(code));
        }
    }
    found
}

/// Whether the earlier accesses on a counter are known to have finished.
#[derive(Clone, Copy, Debug)]
pub enum Earlier {
    Finished,
    Outstanding,
    /// Finished, but the wait may have been for the result of an ordinary load on the same counter.
    Unclear,
}

impl PartialEq for Earlier {
    fn eq(&self, other: &Earlier) -> bool {
        !matches!((self, other), (Earlier::Finished, Earlier::Outstanding) | (Earlier::Outstanding, Earlier::Finished))
    }
}

/// Each access and cache operation with its cache bits, and the end, each with the state of the counters of loads,
/// stores and the data share. Registers, arithmetic and ordinary loads do not show. Unless the code `acquires`, a wait
/// for an atomic's result is no different from one for an ordinary load's.
pub fn synchronisation(code: &[&str], counts_stores: bool, acquires: bool) -> Vec<(String, [Earlier; 3])> {
    const BITS: [&str; 8] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "scope:", "th:"];
    const COUNTERS: [[&str; 2]; 3] = [["vmcnt(0)", "loadcnt"], ["vscnt", "storecnt"], ["lgkmcnt(0)", "dscnt"]];
    let (mut steps, mut counters, mut is_loading) = (Vec::new(), [Earlier::Finished; 3], [false; 3]);
    if counts_stores && code.last().is_some_and(|last| last.starts_with("s_setpc")) {
        // The caller's stores.
        counters[1] = Earlier::Outstanding;
    }
    let mut has_flat_result = false;
    for line in code {
        let mnemonic = line.split(' ').next().unwrap_or_default();
        let (unit, operation) = mnemonic.split_once('_').unwrap_or_default();
        let bits: Vec<_> =
            line.split(' ').skip(1).filter(|word| BITS.iter().any(|bit| word.starts_with(bit))).collect();
        if bits.is_empty() && (operation.starts_with("load") || operation.starts_with("read") && unit == "ds") {
            is_loading[0] |= !["s", "ds"].contains(&unit);
            is_loading[2] |= ["s", "ds", "flat"].contains(&unit);
        } else if mnemonic.starts_with("s_wait") {
            has_flat_result &= !line.contains("lgkmcnt(0)") && !line.contains("dscnt");
            for ((counter, is_loading), [old, new]) in counters.iter_mut().zip(&mut is_loading).zip(COUNTERS) {
                if line.contains(old) || line.contains(new) && line.ends_with(" 0x0") {
                    let is_unclear = std::mem::take(is_loading) && !matches!(counter, Earlier::Finished);
                    *counter = if is_unclear { Earlier::Unclear } else { Earlier::Finished };
                }
            }
        } else if ["buffer", "global", "flat", "scratch", "ds"].contains(&unit) {
            if operation.contains("inv") || operation.starts_with("wb") {
                steps.push((format!("{mnemonic} {bits:?}"), counters));
                continue;
            }
            let kind = if unit == "ds" { "local" } else { operation.split('_').next().unwrap_or_default() };
            let returns =
                kind == "load" || kind == "atomic" && ["glc", "sc0", "RETURN"].iter().any(|bit| line.contains(bit));
            steps.push((format!("{kind} {bits:?}"), counters));
            // A flat result is waited for on the data share's counter too.
            is_loading[2] |= unit == "ds" && has_flat_result;
            is_loading[0] |= returns && !acquires && kind == "atomic";
            has_flat_result |= unit == "flat" && returns;
            counters[if unit == "ds" { 2 } else { usize::from(counts_stores && !returns) }] = Earlier::Outstanding;
        }
    }
    // How many pieces an access is cut into is no matter of ordering, if nothing is waited for in between.
    let is_piece = |(step, counters): &(String, [Earlier; 3])| {
        ["store []", "local []"].contains(&&**step)
            || step.starts_with("load") && matches!(counters[0], Earlier::Outstanding)
    };
    steps.dedup_by(|later, earlier| later.0 == earlier.0 && is_piece(later));
    steps.push(("end".into(), counters));
    steps
}
