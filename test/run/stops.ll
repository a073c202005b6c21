; Each kind of rule stops a run and names the instruction. Inline assembly keeps the compiler from mending the code.

; RUN: llc -mcpu=gfx900 -filetype=hsaco %s -o %t
; DEFINE: %{run} = not amdgpu-run %t i32:4

; RUN: %{run} --kernel unwaited 2>&1 | FileCheck --check-prefix=WAIT %s
; WAIT:      error: {{.*}}: v1 is read before its load was waited for: vmcnt(0) is needed
; WAIT-NEXT:   at unwaited+0x{{[0-9a-f]+}}: v_mov_b32_e32 v2, v1
; WAIT-NEXT:   after unwaited+0x{{[0-9a-f]+}}: global_load_dword v1,
; WAIT-NEXT:   in wave 0 of work-group 0,0,0
define amdgpu_kernel void @unwaited(ptr addrspace(1) %p) {
  call void asm sideeffect "global_load_dword v1, $0, off\0Av_mov_b32 v2, v1", "v,~{v1},~{v2}"(ptr addrspace(1) %p)
  ret void
}

; RUN: %{run} --kernel hazard 2>&1 | FileCheck --check-prefix=HAZARD %s
; HAZARD:      v1 is read 0 wait states after it was written, but needs 2
; HAZARD-NEXT:   at hazard+{{.*}}: v_mov_b32_dpp v2, v1 row_shr:1
define amdgpu_kernel void @hazard(ptr addrspace(1) %p) {
  call void asm sideeffect "v_mov_b32 v1, 0\0Av_mov_b32 v2, v1 row_shr:1", "~{v1},~{v2}"()
  ret void
}

; RUN: %{run} --kernel overrun --groups 5 2>&1 | FileCheck --check-prefix=BOUNDS %s
; BOUNDS:      4 bytes at offset 16 are outside argument 0, which has 16
; BOUNDS-NEXT:   at overrun+{{.*}}: global_store_dword
; BOUNDS-NEXT:   in wave 0 of work-group 4,0,0
define amdgpu_kernel void @overrun(ptr addrspace(1) %p) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %group
  store i32 1, ptr addrspace(1) %own
  ret void
}

; RUN: %{run} --kernel register 2>&1 | FileCheck --check-prefix=REGISTER %s
; REGISTER:      with v99 the kernel needs 100 VGPRs, but its descriptor declares 4
; REGISTER-NEXT:   at register+{{.*}}: v_mov_b32_e32 v99, 0
define amdgpu_kernel void @register(ptr addrspace(1) %p) {
  call void asm sideeffect "v_mov_b32 v99, 0", ""()
  ret void
}

; RUN: %{run} --kernel lds --group-size 3 2>&1 | FileCheck --check-prefix=LDS %s
; LDS:      4 bytes at offset 8 are outside LDS, which has 8
; LDS-NEXT:   at lds+{{.*}}: ds_write_b32
@pair = internal addrspace(3) global [2 x i32] poison
define amdgpu_kernel void @lds(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @pair, i32 %id
  store volatile i32 1, ptr addrspace(3) %own
  ret void
}

; RUN: %{run} --kernel endless --instruction-limit 1000 2>&1 | FileCheck --check-prefix=ENDLESS %s
; ENDLESS: the kernel has not ended within the limit of instructions
define amdgpu_kernel void @endless(ptr addrspace(1) %p) {
  br label %again
again:
  %flag = load volatile i32, ptr addrspace(1) %p
  %is.clear = icmp eq i32 %flag, 0
  br i1 %is.clear, label %again, label %done
done:
  ret void
}

; RUN: %{run} --kernel unknown 2>&1 | FileCheck --check-prefix=UNKNOWN %s
; UNKNOWN:      this instruction is not emulated
; UNKNOWN-NEXT:   at unknown+{{.*}}: v_cubeid_f32
define amdgpu_kernel void @unknown(ptr addrspace(1) %p) {
  call void asm sideeffect "v_cubeid_f32 v0, v0, v0, v0", "~{v0}"()
  ret void
}
