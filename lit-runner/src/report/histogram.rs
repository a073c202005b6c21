//! `--time-tests`: the slowest tests, and how the times are spread.

use crate::outcome::Finished;

const BAR_WIDTH: usize = 40;

pub fn histogram(tests: &[Finished], slowest: usize) -> String {
    let timed = |finished: &Finished| {
        Some((finished.outcome.elapsed.filter(|&seconds| seconds > 0.0)?, finished.test.full_name()))
    };
    let mut times: Vec<_> = tests.iter().filter_map(timed).collect();
    times.sort_by(|a, b| b.0.total_cmp(&a.0));
    let Some(&(longest, _)) = times.first() else { return String::new() };
    let (total, rule) = (times.len(), "-".repeat(BAR_WIDTH + 34));
    let mut text = format!("Slowest Tests ({} of {total}):\n{rule}\n", slowest.min(total));
    text.extend(times.iter().take(slowest).map(|(seconds, name)| format!("{seconds:.2}s: {name}\n")));

    let magnitude = longest.log10().ceil() as i32;
    let decimals = (3 - magnitude).max(0) as usize;
    let (width, digits) = (decimals + 1 + magnitude.max(1) as usize, total.to_string().len());
    let (range_width, count_width) = (2 * width + 5, 2 * digits + 1);
    text += &format!("\nTest Times ({total}):\n{rule}\n");
    text += &format!(
        "[{:^range_width$}] :: [{:^BAR_WIDTH$}] :: [{:^count_width$}]\n{rule}\n",
        "Range", "Percentage", "Count"
    );
    let step = round_step(longest, magnitude);
    let mut bins = vec![0; (longest / step) as usize + 1];
    times.iter().for_each(|(seconds, _)| bins[(seconds / step) as usize] += 1);
    for (index, count) in bins.iter().enumerate().rev() {
        let (from, to, bar) = (index as f64 * step, (index + 1) as f64 * step, "*".repeat(BAR_WIDTH * count / total));
        text += &format!(
            "[{from:width$.decimals$}s,{to:width$.decimals$}s) :: [{bar:BAR_WIDTH$}] :: [{count:digits$}/{total}]\n"
        );
    }
    text + &rule + "\n"
}

/// The largest round step that gives over ten rows.
fn round_step(longest: f64, magnitude: i32) -> f64 {
    let mut steps =
        (magnitude - 3..magnitude).rev().flat_map(|power| [5.0, 2.0, 1.0].map(|digit| digit * 10f64.powi(power)));
    steps.find(|step| longest / step > 10.0).unwrap_or(longest)
}
