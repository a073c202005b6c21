; Input past a limit of size or nesting is refused.
;
; RUN: split-file %s %t

; RUN: not llc -mcpu=gfx900 %t/recursive.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=RECURSIVE %s
; RECURSIVE: recursive.ll:1:{{.*}} error: this is nested more than 128 levels deep

; RUN: not llc -mcpu=gfx900 %t/bits.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=BITS %s
; BITS: bits.ll:2:{{.*}} error: a scalar or vector of more than 32768 bits

; RUN: not llc -mcpu=gfx900 %t/members.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=MEMBERS %s
; MEMBERS: members.ll:2:{{.*}} error: a value of more than 4096 members

; RUN: not llc -mcpu=gfx900 %t/data.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=DATA %s
; DATA: data.ll:1:{{.*}} error: an initial value of more than 268435456 bytes

; RUN: not llc -mcpu=gfx900 %t/product.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=PRODUCT %s
; PRODUCT: product.ll:3:{{.*}} error: 'mul' of type 'i2048' is not supported

; RUN: not llc -mcpu=gfx900 %t/lds.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=LDS %s
; LDS: lds.ll:1:{{.*}} error: local memory (65540) exceeds limit (65536) in function 'k'

; RUN: not llc -mcpu=gfx900 %t/tuple.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=TUPLE %s
; TUPLE: tuple.ll:2: error: a value of type '<33 x i32>' in registers is not supported

;--- recursive.ll
%t = type { %t }
@g = external global %t

;--- bits.ll
define void @f(i32 %x, ptr %p) {
  %y = load <1025 x i32>, ptr %p
  ret void
}

;--- members.ll
define void @f(i32 %x, ptr %p) {
  %y = load [4097 x i8], ptr %p  ret void
}

;--- data.ll
@g = addrspace(4) constant { [268435457 x i8], i8 } { [268435457 x i8] zeroinitializer, i8 1 }

;--- product.ll
define void @f(i32 %x, ptr %p) {
  %a = load i2048, ptr %p
  %b = mul i2048 %a, %a
  store i2048 %b, ptr %p
  ret void
}

;--- lds.ll
define amdgpu_kernel void @k() {
  store i32 0, ptr addrspace(3) @g
  ret void
}
@g = addrspace(3) global [16385 x i32] poison

;--- tuple.ll
define void @f(ptr %p) {
  %y = call <33 x i32> asm "; $0", "=v"()
  store <33 x i32> %y, ptr %p
  ret void
}
