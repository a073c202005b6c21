//! Disassembles an object.
pub(super) fn disassemble(_: &[u8], _: &str, _: &mut crate::asm::listing::Listing) -> Result<(), String> {
    Err("this is an object file".into())
}
