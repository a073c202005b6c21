; A function that fills its share of VGPRs still saves its return address within it, so the largest group can start.

; DEFINE: %{run} = amdgpu-run - --group-size 1024 --print 0 i32:1 i32:8192=3
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 6

define internal void @nothing() noinline {
  call void asm sideeffect "", ""()
  ret void
}

define internal void @busy(ptr addrspace(1) %data) noinline {
  %eight = load volatile <8 x i32>, ptr addrspace(1) %data
  %four = load volatile <4 x i32>, ptr addrspace(1) %data
  %two = load volatile <2 x i32>, ptr addrspace(1) %data
  call void @nothing()
  store volatile <8 x i32> %eight, ptr addrspace(1) %data
  store volatile <4 x i32> %four, ptr addrspace(1) %data
  %doubled = add <2 x i32> %two, %two
  store volatile <2 x i32> %doubled, ptr addrspace(1) %data
  ret void
}

define amdgpu_kernel void @full(ptr addrspace(1) %out, ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <8 x i32>, ptr addrspace(1) %data, i32 %id
  call void @busy(ptr addrspace(1) %own)
  %first = load i32, ptr addrspace(1) %own
  store i32 %first, ptr addrspace(1) %out
  ret void
}
