//! The AMDGPU instruction set: targets, tables, assembler and disassembler.
