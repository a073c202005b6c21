; Masked accesses, transfers, and indices whose constant part moves into an offset.
;
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco %s -o %t.0
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco %s -o %t.1

; DEFINE: %{masked_load} = --kernel masked_load --print 0 i32:4 i32:2=7,8 i32=3
; RUN: amdgpu-run %t.0 %{masked_load} | FileCheck --match-full-lines --check-prefix=MASKED-LOAD %s
; RUN: amdgpu-run %t.1 %{masked_load} | FileCheck --match-full-lines --check-prefix=MASKED-LOAD %s
; MASKED-LOAD: arg0: 7 8 -1 -1
define amdgpu_kernel void @masked_load(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %bits) {
  %low = trunc i32 %bits to i4
  %mask = bitcast i4 %low to <4 x i1>
  %v = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) %in, i32 4, <4 x i1> %mask, <4 x i32> splat (i32 -1))
  store <4 x i32> %v, ptr addrspace(1) %out
  ret void
}

; DEFINE: %{masked_store} = --kernel masked_store --print 0 --group-size 3 i16:6
; RUN: amdgpu-run %t.0 %{masked_store} | FileCheck --match-full-lines --check-prefix=MASKED-STORE %s
; RUN: amdgpu-run %t.1 %{masked_store} | FileCheck --match-full-lines --check-prefix=MASKED-STORE %s
; MASKED-STORE: arg0: 5 6 0 0 5 6
define amdgpu_kernel void @masked_store(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x i16>, ptr addrspace(1) %out, i32 %id
  %on = icmp ne i32 %id, 1
  %first = insertelement <2 x i1> poison, i1 %on, i32 0
  %mask = shufflevector <2 x i1> %first, <2 x i1> poison, <2 x i32> zeroinitializer
  call void @llvm.masked.store.v2i16.p1(<2 x i16> <i16 5, i16 6>, ptr addrspace(1) align 4 %at, <2 x i1> %mask)
  ret void
}

; DEFINE: %{gather} = --kernel gather --print 0 i32:3 i32:8=iota
; RUN: amdgpu-run %t.0 %{gather} | FileCheck --match-full-lines --check-prefix=GATHER %s
; RUN: amdgpu-run %t.1 %{gather} | FileCheck --match-full-lines --check-prefix=GATHER %s
; GATHER: arg0: 6 9 2
define amdgpu_kernel void @gather(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %at = getelementptr i32, ptr addrspace(1) %in, <3 x i32> <i32 6, i32 1000, i32 2>
  %v = call <3 x i32> @llvm.masked.gather.v3i32.v3p1(<3 x ptr addrspace(1)> %at, i32 4, <3 x i1> <i1 1, i1 0, i1 1>, <3 x i32> splat (i32 9))
  store <3 x i32> %v, ptr addrspace(1) %out, align 4
  ret void
}

; DEFINE: %{overlap} = --kernel overlap --print 0 u8:22=iota i64=19
; RUN: amdgpu-run %t.0 %{overlap} | FileCheck --match-full-lines --check-prefix=OVERLAP %s
; RUN: amdgpu-run %t.1 %{overlap} | FileCheck --match-full-lines --check-prefix=OVERLAP %s
; OVERLAP: arg0: 0 1 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 21
define amdgpu_kernel void @overlap(ptr addrspace(1) %p, i64 %n) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 2
  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) %q, ptr addrspace(1) %p, i64 %n, i1 false)
  ret void
}

; DEFINE: %{negative_base} = --kernel negative_base --print 0 --group-size 2 i32:2 i32:16=iota i32=-2
; RUN: amdgpu-run %t.0 %{negative_base} | FileCheck --match-full-lines --check-prefix=NEGATIVE-BASE %s
; RUN: amdgpu-run %t.1 %{negative_base} | FileCheck --match-full-lines --check-prefix=NEGATIVE-BASE %s
; NEGATIVE-BASE: arg0: 4 5
define amdgpu_kernel void @negative_base(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %i) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %next = add nsw i32 %i, 3
  %row = shl nsw i32 %next, 2
  %sum = add nsw i32 %row, %id
  %index = zext nneg i32 %sum to i64
  %from = getelementptr i32, ptr addrspace(1) %in, i64 %index
  %v = load i32, ptr addrspace(1) %from
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %to
  ret void
}
