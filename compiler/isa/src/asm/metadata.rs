//! The directives that make notes, and the shape that HSA metadata must have.

use super::Assembler;
use super::macros::block;
use crate::object::{Note, Os, Value};
use crate::parse::cursor::{Cursor, Result, fail, lossy, require};

/// What a value must be.
enum Kind {
    Text,
    /// One of these words, which are separated by commas.
    Word(&'static str),
    Number,
    Truth,
    /// A list, of this length if one is given.
    List(&'static Kind, Option<usize>),
    /// A map with required keys and optional ones, each several to a kind and separated by spaces. Others may be added.
    Map(Keys, Keys),
}

type Keys = &'static [(&'static str, Kind)];

const ARGUMENT_KINDS: &str = "by_value,global_buffer,dynamic_shared_pointer,sampler,image,pipe,queue,\
    hidden_block_count_x,hidden_block_count_y,hidden_block_count_z,hidden_group_size_x,hidden_group_size_y,\
    hidden_group_size_z,hidden_remainder_x,hidden_remainder_y,hidden_remainder_z,hidden_global_offset_x,\
    hidden_global_offset_y,hidden_global_offset_z,hidden_grid_dims,hidden_none,hidden_printf_buffer,\
    hidden_hostcall_buffer,hidden_heap_v1,hidden_default_queue,hidden_completion_action,hidden_multigrid_sync_arg,\
    hidden_dynamic_lds_size,hidden_private_base,hidden_shared_base,hidden_queue_ptr";

const ARGUMENT: Kind = Kind::Map(
    &[(".size .offset", Kind::Number), (".value_kind", Kind::Word(ARGUMENT_KINDS))],
    &[
        (".name .type_name", Kind::Text),
        (".pointee_align", Kind::Number),
        (".address_space", Kind::Word("private,global,constant,local,generic,region")),
        (".access .actual_access", Kind::Word("read_only,write_only,read_write")),
        (".is_const .is_restrict .is_volatile .is_pipe", Kind::Truth),
    ],
);

const KERNEL: Kind = Kind::Map(
    &[
        (".name .symbol", Kind::Text),
        (
            ".kernarg_segment_size .kernarg_segment_align .group_segment_fixed_size .private_segment_fixed_size",
            Kind::Number,
        ),
        (".wavefront_size .sgpr_count .vgpr_count .max_flat_workgroup_size", Kind::Number),
    ],
    &[
        (".args", Kind::List(&ARGUMENT, None)),
        (".language", Kind::Word("OpenCL C,OpenCL C++,HCC,HIP,OpenMP,Assembler")),
        (".language_version", Kind::List(&Kind::Number, Some(2))),
        (".reqd_workgroup_size .workgroup_size_hint", Kind::List(&Kind::Number, Some(3))),
        (".vec_type_hint .device_enqueue_symbol", Kind::Text),
        (".uses_dynamic_stack", Kind::Truth),
        (".workgroup_processor_mode .sgpr_spill_count .vgpr_spill_count .uniform_work_group_size", Kind::Number),
    ],
);

const ROOT: Kind = Kind::Map(
    &[("amdhsa.version", Kind::List(&Kind::Number, Some(2))), ("amdhsa.kernels", Kind::List(&KERNEL, None))],
    &[("amdhsa.printf", Kind::List(&Kind::Text, None))],
);

/// Checks the value of `key`, or says what is wrong with it.
fn check(value: &Value, kind: &Kind, key: &str) -> std::result::Result<(), String> {
    match (kind, value) {
        (Kind::Text, Value::Str(_)) | (Kind::Number, Value::Int(_) | Value::Big(_)) | (Kind::Truth, Value::Bool(_)) => {
            Ok(())
        }
        (Kind::Word(words), Value::Str(word)) if words.split(',').any(|known| known == word) => Ok(()),
        (Kind::List(kind, length), Value::Array(items)) if length.is_none_or(|length| length == items.len()) => {
            items.iter().try_for_each(|item| check(item, kind, key))
        }
        (Kind::Map(required, optional), Value::Map(entries)) => {
            let groups = required.iter().map(|group| (group, true)).chain(optional.iter().map(|group| (group, false)));
            groups
                .flat_map(|((keys, kind), is_required)| keys.split(' ').map(move |key| (key, kind, is_required)))
                .try_for_each(|(key, kind, is_required)| {
                    match entries.iter().find(|(known, _)| *known == Value::from(key)) {
                        Some((_, value)) => check(value, kind, key),
                        None if is_required => Err(format!("'{key}' is missing")),
                        None => Ok(()),
                    }
                })
        }
        _ => Err(format!("'{key}' has a wrong value")),
    }
}

/// PAL's registers are keyed by number, which the text follows with a name in parentheses.
fn number_registers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(number_registers),
        Value::Map(entries) => {
            for (key, value) in entries.iter_mut() {
                if let Value::Str(text) = key
                    && let Some(number) = text.split_once(" (").and_then(|(number, _)| Value::number(number))
                {
                    *key = number;
                }
                number_registers(value);
            }
            entries.sort();
        }
        _ => {}
    }
}

/// The lines without the assembler's comments.
fn without_comments(text: &[u8]) -> String {
    let line = |line: &[u8]| {
        let mut quote = None;
        let comment = (0..line.len()).find(|&at| {
            match (quote, line[at]) {
                (None, byte @ (b'"' | b'\'')) => quote = Some(byte),
                (Some(open), byte) if open == byte => quote = None,
                _ => {}
            }
            quote.is_none() && (line[at] == b';' || line[at..].starts_with(b"//"))
        });
        lossy(&line[..comment.unwrap_or(line.len())]).trim_end().to_owned() + "\n"
    };
    text.split(|&byte| byte == b'\n').map(line).collect()
}

impl Assembler<'_, '_> {
    pub(super) fn metadata(&mut self, directive: &[u8], cursor: &mut Cursor, at: usize) -> Result<()> {
        let (is_hsa, name) = (directive == b".amdgpu_metadata", lossy(&directive[1..]));
        let lines = block(cursor, &[], &[&format!(".end_{name}")], at)?;
        let (runtime, os) = if is_hsa { ("HSA", Os::Hsa) } else { ("PAL", Os::Pal) };
        require(
            !is_hsa || self.unit.object.os == os,
            at,
            ".amdgpu_metadata directive is not available on non-amdhsa OSes",
        )?;
        let text = &cursor.text[lines.clone()];
        let mut value = Value::from_yaml(&without_comments(text)).or_else(|(line, reason)| {
            let start = text
                .split_inclusive(|&byte| byte == b'\n')
                .take(line.saturating_sub(1))
                .map(<[u8]>::len)
                .sum::<usize>();
            fail(lines.start + start, format!("invalid {runtime} metadata: {reason}"))
        })?;
        if is_hsa {
            check(&value, &ROOT, "the document")
                .or_else(|reason| fail(at, format!("invalid HSA metadata: {reason}")))?;
        } else {
            number_registers(&mut value);
        }
        self.list(|_| value.to_directive(&name));
        self.notes.push((Note::Metadata, value.to_message_pack()));
        Ok(())
    }

    pub(super) fn check_target(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, written, id) = (cursor.at, lossy(cursor.string()?), self.target_id());
        // An unknown vendor or runtime may be spelled out or left empty.
        if written.replace("unknown", "") == id.replace("unknown", "") {
            return Ok(());
        }
        fail(at, format!(".amdgcn_target directive's target id {written} does not match the specified target id {id}"))
    }

    pub(super) fn isa_note(&mut self, cursor: &mut Cursor, at: usize) -> Result<()> {
        require(self.unit.object.os != Os::Hsa, at, "unknown directive")?;
        let id = cursor.string()?;
        require(
            lossy(id).replace("unknown", "") == self.target_id().replace("unknown", ""),
            at,
            "target id must match options",
        )?;
        self.notes.push((Note::IsaName, id.to_vec()));
        Ok(())
    }

    /// Reads pairs of a register and its value, the older form of PAL's metadata.
    pub(super) fn register_note(&mut self, cursor: &mut Cursor, at: usize) -> Result<()> {
        require(
            self.unit.object.os == Os::Pal,
            at,
            ".amd_amdgpu_pal_metadata directive is not available on non-amdpal OSes",
        )?;
        let mut registers = std::collections::BTreeMap::<u32, u32>::new();
        while registers.is_empty() || cursor.eat(b',') {
            let register = self.absolute(cursor)? as u32;
            cursor.expect(b',', "expected an even number of values in .amd_amdgpu_pal_metadata")?;
            *registers.entry(register).or_default() |= self.absolute(cursor)? as u32;
        }
        let words = registers.into_iter().flat_map(|(register, value)| [register, value]);
        self.notes.push((Note::PalRegisters, words.flat_map(u32::to_le_bytes).collect()));
        Ok(())
    }
}
