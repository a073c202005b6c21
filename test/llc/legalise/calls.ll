; Results too large for registers come back through the stack, and LDS is found from any function.
;
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco %s -o %t.0
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco %s -o %t.1

; DEFINE: %{large_result} = --kernel large_result --print 0 i32:3 i32=5
; RUN: amdgpu-run %t.0 %{large_result} | FileCheck --match-full-lines --check-prefix=LARGE-RESULT %s
; RUN: amdgpu-run %t.1 %{large_result} | FileCheck --match-full-lines --check-prefix=LARGE-RESULT %s
; LARGE-RESULT: arg0: 5 -3 6
define amdgpu_kernel void @large_result(ptr addrspace(1) %out, i32 %x) {
  %r = call { i8, <40 x i32>, i32 } @make(i32 %x)
  %byte = extractvalue { i8, <40 x i32>, i32 } %r, 0
  %lanes = extractvalue { i8, <40 x i32>, i32 } %r, 1
  %c = extractvalue { i8, <40 x i32>, i32 } %r, 2
  %a = extractelement <40 x i32> %lanes, i32 39
  %b = sext i8 %byte to i32
  %v0 = insertelement <3 x i32> poison, i32 %a, i32 0
  %v1 = insertelement <3 x i32> %v0, i32 %b, i32 1
  %v2 = insertelement <3 x i32> %v1, i32 %c, i32 2
  store <3 x i32> %v2, ptr addrspace(1) %out, align 4
  ret void
}

define internal { i8, <40 x i32>, i32 } @make(i32 %x) {
  %lanes = insertelement <40 x i32> zeroinitializer, i32 %x, i32 39
  %next = add i32 %x, 1
  %r0 = insertvalue { i8, <40 x i32>, i32 } { i8 -3, <40 x i32> poison, i32 poison }, <40 x i32> %lanes, 1
  %r1 = insertvalue { i8, <40 x i32>, i32 } %r0, i32 %next, 2
  ret { i8, <40 x i32>, i32 } %r1
}

; DEFINE: %{launch_lds} = --kernel launch_lds --print 0 --dynamic-lds 4 i32:1
; RUN: amdgpu-run %t.0 %{launch_lds} | FileCheck --match-full-lines --check-prefix=LAUNCH-LDS %s
; RUN: amdgpu-run %t.1 %{launch_lds} | FileCheck --match-full-lines --check-prefix=LAUNCH-LDS %s
; LAUNCH-LDS: arg0: 12
define amdgpu_kernel void @launch_lds(ptr addrspace(1) %out) {
  store volatile i32 5, ptr addrspace(3) @own
  store i32 7, ptr addrspace(3) @dynamic
  %a = call i32 @read()
  %b = load volatile i32, ptr addrspace(3) @own
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}

define internal i32 @read() {
  %v = load i32, ptr addrspace(3) @dynamic
  ret i32 %v
}

@own = internal addrspace(3) global i32 poison
@dynamic = external addrspace(3) global [0 x i32]
