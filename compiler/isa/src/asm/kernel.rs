//! `.amdhsa_kernel` and `.amd_kernel_code_t`: what the runtime must know to start a kernel.

use super::directives::symbol_name;
use super::listing::quoted_if_needed;
use super::macros::block;
use super::unit::{Definition, Site};
use super::{Assembler, Source};
use crate::object::{Binding, Descriptor, Field, KernelCode, Os, RelocationKind, SymbolKind, Visibility};
use crate::parse::Scope;
use crate::parse::cursor::{Cursor, Result, fail, lossy, require};
use crate::parse::expr::{Binary, Expr, Node};
use crate::{Feature, Generation, Target};

/// The SGPRs that each kind of user data takes.
const USER_SGPRS: [(Field, u32); 8] = [
    (Field::PrivateSegmentBuffer, 4),
    (Field::DispatchPtr, 2),
    (Field::QueuePtr, 2),
    (Field::KernargPtr, 2),
    (Field::DispatchId, 2),
    (Field::FlatScratchInit, 2),
    (Field::PrivateSegmentSizeSgpr, 1),
    (Field::KernargPreloadLength, 1),
];

/// A descriptor as it is written. A compiler gives its register counts as symbols that it defines later.
pub(super) struct Kernel {
    /// Each field, its value, and where that is.
    fields: Vec<(Field, Expr, usize)>,
    /// Where the block ends.
    end: usize,
    section: usize,
    offset: usize,
}

/// An `.amd_kernel_code_t` block as it is written: each field's name, its value, and where that is.
pub(super) struct Header {
    fields: Vec<(String, Expr, usize)>,
    section: usize,
    offset: usize,
}

/// Calls `read` at each line of `lines` that is not blank. It must leave nothing of the line.
fn each_line<'t>(
    text: &'t [u8],
    lines: std::ops::Range<usize>,
    mut read: impl FnMut(&mut Cursor<'t>) -> Result<()>,
) -> Result<()> {
    let mut cursor = Cursor::new(&text[..lines.end], lines.start);
    while cursor.at < lines.end {
        if !cursor.at_end() && cursor.peek() != b'#' {
            read(&mut cursor)?;
            require(cursor.at_end(), cursor.at, "expected newline")?;
        }
        cursor = Cursor::new(cursor.text, cursor.next_line());
    }
    Ok(())
}

impl Assembler<'_, '_> {
    pub(super) fn kernel(&mut self, source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let name = symbol_name(cursor);
        let lines = block(cursor, &[], &[".end_amdhsa_kernel"], at)?;
        require(self.unit.object.os == Os::Hsa, at, "directive only supported for amdhsa OS")?;
        let (name, offset) = (name?, self.unit.bytes(at)?.len());
        let mut kernel = Kernel { fields: Vec::new(), end: lines.end, section: self.unit.section, offset };
        each_line(source.text, lines, |cursor| self.kernel_field(&mut kernel, cursor))?;
        self.place_descriptor(name, at)?;
        if kernel.fields.iter().all(|(_, expr, _)| self.unit.evaluate(expr).is_some()) {
            let (descriptor, target) = (self.complete_kernel(&kernel)?, self.options.target);
            self.list(|unit| {
                let mut text = String::new();
                descriptor.print(&quoted_if_needed(name), &target, unit.object.version, &mut text);
                text.trim_end().to_owned()
            });
        } else {
            self.list(|unit| {
                let fields: String = kernel
                    .fields
                    .iter()
                    .map(|(field, expr, _)| format!("\t\t{} {}\n", field.name(), unit.text_of(expr)))
                    .collect();
                format!("\t.amdhsa_kernel {}\n{fields}\t.end_amdhsa_kernel", quoted_if_needed(name))
            });
            kernel.fields.iter_mut().for_each(|(.., at)| *at = source.origin(*at));
            self.kernels.push(Kernel { end: source.origin(kernel.end), ..kernel });
        }
        Ok(())
    }

    fn kernel_field(&mut self, kernel: &mut Kernel, cursor: &mut Cursor) -> Result<()> {
        let (at, name) = (cursor.at, cursor.expect_name("expected .amdhsa_ directive or .end_amdhsa_kernel")?);
        let Some(&field) = Field::ALL.iter().find(|field| field.name().as_bytes() == name) else {
            return fail(at, "unknown .amdhsa_kernel directive");
        };
        require(kernel.fields.iter().all(|(seen, ..)| *seen != field), at, ".amdhsa_ directives cannot be repeated")?;
        if !field.exists_on(&self.options.target) {
            return fail(at, format!("directive is not supported on {}", self.options.target.name()));
        }
        let value_at = cursor.at;
        kernel.fields.push((field, self.read(cursor, |reader| reader.expression())?, value_at));
        Ok(())
    }

    /// Leaves room for a descriptor, under the symbol `NAME.kd`.
    fn place_descriptor(&mut self, name: &[u8], at: usize) -> Result<()> {
        let (code, symbol) = (self.unit.index(name), self.unit.define_label(&[name, b".kd"].concat(), at)?);
        let entry = &mut self.unit.symbols[code as usize];
        let (binding, visibility) = (entry.binding, entry.visibility);
        // A linker can fill the distance in only if nothing may replace the kernel at load time.
        if visibility == Visibility::Default {
            entry.visibility = Visibility::Protected;
        }
        let is_defined = entry.definition != Definition::None;
        let entry = &mut self.unit.symbols[symbol as usize];
        entry.binding = binding.or(entry.binding).or((!is_defined).then_some(Binding::Global));
        (entry.visibility, entry.kind) = (visibility, SymbolKind::Object);
        entry.size = Some(([Node::Int(Descriptor::SIZE as i64)].into_iter().collect(), self.unit.origin));
        let offset = self.unit.bytes(at)?.len() + Descriptor::ENTRY_OFFSET;
        let distance =
            [Node::Symbol(code, None), Node::Int(Descriptor::ENTRY_OFFSET as i64), Node::Binary(Binary::Add)];
        self.unit.wait_for(distance.into_iter().collect(), offset, Site::Relocation(RelocationKind::Rel64));
        self.append(&[0; Descriptor::SIZE], at)
    }

    /// Checks a descriptor and writes its bytes.
    pub(super) fn complete_kernel(&mut self, kernel: &Kernel) -> Result<Descriptor> {
        let target = &self.options.target;
        let defaults = Descriptor::new(target);
        let mut descriptor = defaults.clone();
        for (field, expr, at) in &kernel.fields {
            let Some(value) = self.unit.evaluate(expr) else {
                return fail(*at, "directive should have resolvable expression");
            };
            require((0..=field.max(target).into()).contains(&value), *at, "value out of range")?;
            let keeps_xnack = *field != Field::ReserveXnackMask || value == defaults.get(*field).into();
            require(keeps_xnack, *at, ".amdhsa_reserve_xnack_mask does not match target id")?;
            descriptor.set(*field, value as u32);
        }
        let implied = USER_SGPRS.iter().map(|&(field, size)| descriptor.get(field) * size).sum::<u32>();
        match kernel.position(Field::UserSgprCount) {
            Some(at) => require(
                descriptor.get(Field::UserSgprCount) >= implied,
                at,
                "amdgpu_user_sgpr_count smaller than than implied by enabled user SGPRs",
            )?,
            None => descriptor.set(Field::UserSgprCount, implied),
        }
        require(implied <= Field::UserSgprCount.max(target), kernel.end, "too many user SGPRs enabled")?;
        if descriptor.is_set(Field::KernargPreloadLength) {
            // The wave must have the registers that arguments arrive in, used or not.
            let needed = descriptor.get(Field::NextFreeSgpr).max(descriptor.get(Field::UserSgprCount));
            descriptor.set(Field::NextFreeSgpr, needed);
        }
        kernel.check_registers(&descriptor, target)?;
        let bytes = &mut self.unit.object.sections[kernel.section].bytes;
        bytes[kernel.offset..][..Descriptor::SIZE].copy_from_slice(&descriptor.encode(target));
        Ok(descriptor)
    }

    pub(super) fn kernel_code(&mut self, source: &Source, cursor: &mut Cursor, at: usize) -> Result<()> {
        let lines = block(cursor, &[], &[".end_amd_kernel_code_t"], at)?;
        let mut header = Header { fields: Vec::new(), section: self.unit.section, offset: self.unit.bytes(at)?.len() };
        each_line(source.text, lines, |cursor| {
            let (at, name) =
                (cursor.at, lossy(cursor.expect_name("expected value identifier or .end_amd_kernel_code_t")?));
            cursor.expect(b'=', "expected '='")?;
            header.fields.push((name.into_owned(), self.read(cursor, |reader| reader.expression())?, at));
            Ok(())
        })?;
        self.append(&[0; KernelCode::SIZE], at)?;
        if header.fields.iter().all(|(_, expr, _)| self.unit.evaluate(expr).is_some()) {
            let complete = self.complete_header(&header)?;
            self.list(|_| {
                let mut text = String::new();
                complete.print(&mut text);
                text.trim_end().to_owned()
            });
        } else {
            self.list(|unit| {
                let fields: String = header
                    .fields
                    .iter()
                    .map(|(name, expr, _)| format!("\t\t{name} = {}\n", unit.text_of(expr)))
                    .collect();
                format!("\t.amd_kernel_code_t\n{fields}\t.end_amd_kernel_code_t")
            });
            header.fields.iter_mut().for_each(|(.., at)| *at = source.origin(*at));
            self.headers.push(header);
        }
        Ok(())
    }

    /// Checks a header and writes its bytes.
    pub(super) fn complete_header(&mut self, header: &Header) -> Result<KernelCode> {
        let (mut complete, wave_size) = (KernelCode::new(&self.options.target), self.options.target.wave_size());
        for (name, expr, at) in &header.fields {
            let Some(value) = self.unit.evaluate(expr) else { return fail(*at, "expected absolute expression") };
            let stated_size = match (name.as_str(), value) {
                ("enable_wavefront_size32", 0) | ("wavefront_size", 6) => 64,
                ("enable_wavefront_size32", _) | ("wavefront_size", 5) => 32,
                _ => wave_size,
            };
            if stated_size != wave_size {
                return fail(*at, format!("{name}={value} requires +WavefrontSize{stated_size}"));
            } else if !complete.set(name, value as u64) {
                return fail(*at, format!("unexpected amd_kernel_code_t field name {name}"));
            }
        }
        let place = &mut self.unit.object.sections[header.section].bytes[header.offset..];
        place.iter_mut().zip(complete.bytes()).for_each(|(place, byte)| *place = byte);
        Ok(complete)
    }
}

impl Kernel {
    fn position(&self, field: Field) -> Option<usize> {
        self.fields.iter().find(|(known, ..)| *known == field).map(|&(.., at)| at)
    }

    fn check_registers(&self, descriptor: &Descriptor, target: &Target) -> Result<()> {
        let required = |field: Field| {
            self.position(field).map_or_else(|| fail(self.end, format!("{} directive is required", field.name())), Ok)
        };
        let (vgprs, is_unified) = (descriptor.get(Field::NextFreeVgpr), target.has(Feature::Gfx90aInsts));
        require(vgprs <= if is_unified { 512 } else { 256 }, required(Field::NextFreeVgpr)?, "value out of range")?;
        // Until gfx8, and with the bug, the special registers come out of those that can be named.
        let counts_special = target.generation() < Generation::Gfx8 || target.has(Feature::SgprInitBug);
        let sgprs = if counts_special {
            descriptor.total_sgprs(&target.with(Feature::SgprInitBug, false))
        } else {
            descriptor.get(Field::NextFreeSgpr)
        };
        let has_room = sgprs <= target.addressable_sgprs() || target.generation() >= Generation::Gfx10;
        require(has_room, required(Field::NextFreeSgpr)?, "value out of range")?;
        if is_unified {
            let (at, offset) = (required(Field::AccumOffset)?, descriptor.get(Field::AccumOffset));
            require(
                (4..=256).contains(&offset) && offset % 4 == 0,
                at,
                "accum_offset should be in range [4..256] in increments of 4",
            )?;
            require(offset <= vgprs.max(1).next_multiple_of(4), at, "accum_offset exceeds total VGPR allocation")?;
        }
        if let Some(at) = self.position(Field::SharedVgprCount).filter(|_| descriptor.is_set(Field::SharedVgprCount)) {
            require(
                !descriptor.is_set(Field::WavefrontSize32),
                at,
                "shared_vgpr_count directive not valid on wavefront size 32",
            )?;
            let blocks = 2 * descriptor.get(Field::SharedVgprCount) + vgprs.saturating_sub(1) / 4;
            require(
                blocks <= 63,
                at,
                "shared_vgpr_count*2 + compute_pgm_rsrc1.GRANULATED_WORKITEM_VGPR_COUNT cannot exceed 63",
            )?;
        }
        let (length, size) = (descriptor.get(Field::KernargPreloadLength), descriptor.get(Field::KernargSize));
        let is_within = length == 0 || size == 0 || 4 * (length + descriptor.get(Field::KernargPreloadOffset)) <= size;
        require(is_within, self.end, "Kernarg preload length + offset is larger than the kernarg segment size")
    }
}
