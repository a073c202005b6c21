//! Runs AMDGPU code objects on the CPU and checks their waits.
