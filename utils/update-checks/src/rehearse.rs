//! An update that runs no command and writes no file, for the fuzzer.

use lit_runner::{Script, Test};

use crate::flags::Programs;
use crate::format::Format;
use crate::kind::Kind;
use crate::layout::{self, Printed};
use crate::probe::{self, Probe};
use crate::problem::Result;
use crate::runs::Plan;
use crate::source::{Formats, Source};

/// What a test with this text would become if each of its tools printed `output`, or why it would be refused.
#[doc(hidden)]
pub fn rehearse(test: &Test, text: &[u8], output: &str) -> std::result::Result<Vec<u8>, String> {
    lay_out(test, &Source::new(text.into()), output).map_err(|problem| problem.message)
}

fn lay_out(test: &Test, source: &Source, output: &str) -> Result<Vec<u8>> {
    let formats = Formats::read(source, Format::default())?;
    let kind = source.generator().map(Kind::of_script).transpose()?;
    let plan = Plan::new(test, &Script::parse(&source.bytes)?, source, kind, &formats.header, &Programs::default())?;
    let printed = if plan.kind == Kind::Mc {
        let statements = probe::statements(source, &formats, plan.marker);
        // Every statement gets the same answer, so all of a long one would make the result quadratic.
        let output = &output[..output.floor_char_boundary(1 << 7)];
        let probe = |disassembles| Probe { feed: |_: &str| Ok(output.into()), disassembles };
        let outcomes = plan.runs.iter().map(|run| probe(run.disassembles()).outcomes(&statements));
        Printed::ByStatement(outcomes.collect::<Result<_>>()?)
    } else {
        Printed::Whole(vec![output.into(); plan.runs.len()])
    };
    Ok(layout::propose(source, &formats, &plan, &printed, true)?.draft.render(source))
}
