; Malformed and ill-typed input is refused with its file, line and fault.
;
; RUN: split-file %s %t

; RUN: not llc -mcpu=gfx900 %t/unknown.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=UNKNOWN %s
; UNKNOWN: unknown.ll:2:{{.*}} error: unknown instruction 'ad'

; RUN: not llc -mcpu=gfx900 %t/type.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=TYPE %s
; TYPE: type.ll:2:{{.*}} error: this value has type 'i32', but 'i64' is expected

; RUN: not llc -mcpu=gfx900 %t/operands.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=OPERANDS %s
; OPERANDS: operands.ll:2:{{.*}} error: invalid operands for 'fadd'

; RUN: not llc -mcpu=gfx900 %t/cast.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=CAST %s
; CAST: cast.ll:2:{{.*}} error: invalid operands for 'zext'

; RUN: not llc -mcpu=gfx900 %t/signature.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=SIGNATURE %s
; SIGNATURE: signature.ll:2:{{.*}} error: invalid operands for 'llvm.fma.f32'

; RUN: not llc -mcpu=gfx900 %t/undefined.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=UNDEFINED %s
; UNDEFINED: undefined.ll:2:{{.*}} error: use of undefined value '%z'

; RUN: not llc -mcpu=gfx900 %t/global.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=GLOBAL %s
; GLOBAL: global.ll:2:{{.*}} error: use of undefined value '@g'

; RUN: not llc -mcpu=gfx900 %t/twice.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=TWICE %s
; TWICE: twice.ll:2:{{.*}} error: '%x' is defined twice

; RUN: not llc -mcpu=gfx900 %t/early.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=EARLY %s
; EARLY: early.ll:2:{{.*}} error: an operand is not defined on every path

; RUN: not llc -mcpu=gfx900 %t/phi.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=PHI %s
; PHI: phi.ll:4:{{.*}} error: a phi needs a value for each predecessor

; RUN: not llc -mcpu=gfx900 %t/cases.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=CASES %s
; CASES: cases.ll:2:{{.*}} error: each case of a switch must be a different constant

; RUN: not llc -mcpu=gfx900 %t/result.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=RESULT %s
; RESULT: result.ll:2:{{.*}} error: this does not match the function's result type

; RUN: not llc -mcpu=gfx900 %t/end.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=END %s
; END: end.ll:3:{{.*}} error: expected an instruction, found '}'

; RUN: not llc -mcpu=gfx900 %t/quote.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=QUOTE %s
; QUOTE: quote.ll:1:{{.*}} error: this string has no closing quote

; RUN: not llc -mcpu=gfx900 %t/space.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=SPACE %s
; SPACE: space.ll:2:{{.*}} error: found a non-breaking space (U+00A0)

; RUN: not llc -mcpu=gfx900 %t/skipped.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=SKIPPED %s
; SKIPPED: skipped.ll:1:{{.*}} error: found a non-breaking space (U+00A0)

;--- unknown.ll
define void @f(i32 %x, ptr %p) {
  %y = ad i32 %x, 1
  ret void
}

;--- type.ll
define void @f(i32 %x, ptr %p) {
  %y = add i64 %x, 1
  ret void
}

;--- operands.ll
define void @f(i32 %x, ptr %p) {
  %y = fadd i32 %x, %x
  ret void
}

;--- cast.ll
define void @f(i32 %x, ptr %p) {
  %y = zext i32 %x to i16
  ret void
}

;--- signature.ll
define void @f(i32 %x, ptr %p) {
  %y = call float @llvm.fma.f32(float 1.0, float 2.0)
  ret void
}

;--- undefined.ll
define void @f(i32 %x, ptr %p) {
  %y = add i32 %z, 1
  ret void
}

;--- global.ll
define void @f(i32 %x, ptr %p) {
  call void @g()
  ret void
}

;--- twice.ll
define void @f(i32 %x, ptr %p) {
  %x = add i32 1, 1
  ret void
}

;--- early.ll
define void @f(i32 %x, ptr %p) {
  %y = add i32 %z, 1
  %z = add i32 %x, 1
  ret void
}

;--- phi.ll
define void @f(i32 %x, ptr %p) {
  br label %next
next:
  %y = phi i32 [ 0, %next ]
  br label %next
}

;--- cases.ll
define void @f(i32 %x, ptr %p) {
  switch i32 %x, label %a [ i32 1, label %a  i32 1, label %b ]
a:
  ret void
b:
  ret void
}

;--- result.ll
define void @f(i32 %x, ptr %p) {
  ret i32 %x
}

;--- end.ll
define void @f(i32 %x, ptr %p) {
  store i32 %x, ptr %p
}

;--- quote.ll
target triple = "amdgcn

;--- space.ll
define void @f(i32 %x, ptr %p) {
  %y = add i32 %x, 1
  ret void
}

;--- skipped.ll
declare void @g(i32, i32)
