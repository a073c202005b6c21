//! Compiles LLVM IR to AMDGPU assembly or code objects.
