define amdgpu_kernel void @saxpy(ptr addrspace(1) %y, ptr addrspace(1) %x, float %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %x, i32 %id
  %to = getelementptr float, ptr addrspace(1) %y, i32 %id
  %factor = load float, ptr addrspace(1) %from
  %addend = load float, ptr addrspace(1) %to
  %sum = call float @llvm.fma.f32(float %a, float %factor, float %addend)
  store float %sum, ptr addrspace(1) %to
  ret void
}
