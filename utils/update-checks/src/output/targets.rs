//! How each of LLVM's targets lays out a function in assembly, and what in it is too unstable to check.

use super::scrub::Rule;

/// The syntax of one family of triples.
#[derive(Clone, Copy)]
pub struct Target {
    /// Beginnings of the triples. The longest one that fits a triple decides.
    triples: &'static [&'static str],
    pub header: Header,
    /// What is passed over between the header and the first checked line.
    pub prologue: &'static [Skip],
    /// The body ends before the first line that is one of these.
    pub ends: &'static [Line],
    /// Lines that are dropped from the end of the body.
    pub epilogue: &'static [Line],
    pub rules: &'static [Rule],
    /// Whether a function is checked if its name needs quotes in IR.
    pub has_quoted_names: bool,
}

/// How a function begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Header {
    /// `f: # @f`, with this comment character.
    Commented(char),
    /// `.type f,@function`, then the label.
    Typed,
    /// `# -- Begin function f`, and the label further down.
    Announced,
    /// `.visible .func (result) f(parameters)`
    Ptx,
    /// `OpName %1 "f"`, and `%1 = OpFunction` further down.
    Spirv,
    /// The heading of a selection DAG in debug output.
    Dag,
}

/// A class of lines. Indentation is ignored unless a variant says otherwise.
#[derive(Clone, Copy)]
pub enum Line {
    Starts(&'static str),
    Contains(&'static str),
    /// A label whose name contains this.
    Label(&'static str),
    /// A label made of this, the name of the function and a number.
    Numbered(&'static str),
    /// A `#` comment at the left margin, as before a basic block.
    BlockComment,
    /// A label that a `.size` directive follows.
    SizedLabel,
    Blank,
}

#[derive(Clone, Copy)]
pub enum Skip {
    /// As many of these as there are.
    Any(&'static [Line]),
    /// Everything before the first of these, which must be inside the function.
    Until(&'static [Line]),
    /// The indentation of the next line.
    Indentation,
}

use Header::{Announced, Commented};
use Line::{Blank, BlockComment, Contains, Label, Numbered, SizedLabel, Starts};
use Skip::{Any, Indentation, Until};

const FUNC_END: Line = Label("func_end");
const FUNC_BEGIN: Skip = Any(&[Label("Lfunc_begin")]);
const LOCAL_ALIAS: Skip = Any(&[Label("$local"), Contains("$local,@function")]);
const CFI_START: Skip = Any(&[Starts(".cfi_startproc")]);
const FIRST_BLOCK: Skip = Until(&[BlockComment]);
const MIPS_FRAME: &[Line] = &[Starts(".frame"), Starts(".mask"), Starts(".fmask"), Starts(".set")];
const UNWIND_INFO: Skip = Any(&[
    Starts(".cfi_startproc"),
    Starts(".cfi_personality"),
    Starts(".cfi_lsda"),
    Starts(".seh_proc"),
    Starts(".seh_handler"),
]);

const fn target(triples: &'static [&'static str], header: Header, prologue: &'static [Skip]) -> Target {
    Target { triples, header, prologue, ends: &[FUNC_END], epilogue: &[Blank], rules: &[], has_quoted_names: true }
}

const fn arm_mach_o(triples: &'static [&'static str], ends: &'static [Line]) -> Target {
    Target { ends, epilogue: &[], ..target(triples, Commented('@'), &[]) }
}

const TARGETS: &[Target] = &[
    Target {
        ends: &[
            SizedLabel,
            Starts(".cfi_endproc"),
            Starts(".globl"),
            Starts(".comm"),
            Starts(".section"),
            Starts(".subsection"),
            Starts("# -- End function"),
            Starts("## -- End function"),
        ],
        rules: &[Rule::Shuffle, Rule::Spill, Rule::StackOffset, Rule::RipSymbol, Rule::ConstantPool, Rule::Return],
        ..target(
            &["x86", "i386", "i486", "i586", "i686"],
            Commented('#'),
            &[FUNC_BEGIN, LOCAL_ALIAS, FUNC_BEGIN, UNWIND_INFO, FIRST_BLOCK],
        )
    },
    Target { ends: &[FUNC_END, Starts(".section")], ..target(&["amdgcn", "r600"], Header::Typed, &[]) },
    Target {
        ends: &[FUNC_END, Starts("// -- End function")],
        ..target(&["aarch64", "arm64", "arm64ec"], Commented('/'), &[CFI_START])
    },
    Target {
        ends: &[Starts("; -- End function")],
        epilogue: &[Starts(".cfi_endproc")],
        ..target(
            &[
                "arm64_32",
                "arm64e",
                "aarch64-apple-darwin",
                "aarch64-apple-ios",
                "aarch64-apple-macosx",
                "arm64-apple-darwin",
                "arm64-apple-ios",
                "arm64-apple-macosx",
            ],
            Commented(';'),
            &[CFI_START],
        )
    },
    Target {
        epilogue: &[],
        ..target(
            &["arm", "thumb"],
            Commented('@'),
            &[LOCAL_ALIAS, Until(&[Starts(".fnstart")]), Any(&[Starts(".fnstart")])],
        )
    },
    arm_mach_o(&["armv7-apple-ios", "thumbv7-apple-ios", "thumbv7-apple-darwin"], &[Starts("@ -- End function")]),
    arm_mach_o(&["thumbv7s-apple-darwin"], &[Starts(".data_region")]),
    Target { prologue: &[CFI_START], ..arm_mach_o(&["thumb-macho", "thumbv5-macho"], &[Starts(".cfi_endproc")]) },
    Target {
        header: Announced,
        prologue: &[Indentation],
        ..arm_mach_o(&["armv7-apple-darwin"], &[Starts("@ -- End function")])
    },
    Target {
        ends: &[Starts(".end\t"), Starts(".end ")],
        epilogue: &[Starts(".set")],
        ..target(&["mips"], Commented('#'), &[Until(MIPS_FRAME), Any(MIPS_FRAME)])
    },
    Target {
        ends: &[FUNC_END, Numbered("L..")],
        epilogue: &[Starts(".long"), Starts(".quad"), Starts(".byte"), Starts(".vbyte")],
        rules: &[Rule::LoopComment, Rule::EmptyComment],
        ..target(&["ppc", "powerpc"], Announced, &[Until(&[Contains("#")])])
    },
    Target { ends: &[FUNC_END, Starts("end_function")], ..target(&["wasm32", "wasm64"], Commented('#'), &[]) },
    Target { ends: &[Starts("// -- End function")], ..target(&["nvptx"], Header::Ptx, &[]) },
    Target { ends: &[Contains("-- End function")], ..target(&["spirv"], Header::Spirv, &[]) },
    target(&["riscv32", "riscv64", "loongarch", "xcore"], Commented('#'), &[FIRST_BLOCK]),
    Target { has_quoted_names: false, ..target(&["ve", "csky"], Commented('#'), &[FIRST_BLOCK]) },
    target(&["bpf", "s390x", "systemz"], Commented('#'), &[CFI_START]),
    Target { has_quoted_names: false, ..target(&["xtensa"], Commented('#'), &[]) },
    target(&["hexagon"], Commented('/'), &[]),
    target(&["m68k"], Commented(';'), &[LOCAL_ALIAS]),
    target(&["msp430", "avr"], Commented(';'), &[]),
    target(&["lanai"], Commented('!'), &[CFI_START]),
    target(&["sparc"], Commented('!'), &[]),
];

impl Target {
    /// What `llc -debug-only=isel` prints, on any target.
    pub const SELECTION_DAG: &Self =
        &Self { ends: &[Starts("Total amount of phi nodes")], ..target(&[], Header::Dag, &[]) };

    /// The target of assembly for which no triple was given: `amdgpu-llc`'s default, or else that of the scripts.
    pub fn shown_by(assembly: &str) -> &'static Self {
        Self::of(if assembly.contains("\t.amdgcn_target ") { "amdgcn" } else { "x86" }).expect("both are in the table")
    }

    /// The target of a triple or of an `-march` name.
    pub fn of(triple: &str) -> Option<&'static Self> {
        let all = TARGETS.iter().flat_map(|target| target.triples.iter().map(move |start| (*start, target)));
        all.filter(|(start, _)| triple.starts_with(start))
            .max_by_key(|(start, _)| start.len())
            .map(|(_, target)| target)
    }
}
