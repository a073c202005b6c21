@table = addrspace(4) constant [3 x i32] [i32 11, i32 22, i32 33]
@tile = internal addrspace(3) global [64 x i32] poison

define internal i32 @look_up(i32 %index) noinline {
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %value = load i32, ptr addrspace(4) %p
  ret i32 %value
}

define amdgpu_kernel void @fill(ptr addrspace(1) %out, i32 %index) {
  %value = call i32 @look_up(i32 %index)
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %index
  store volatile i32 %value, ptr addrspace(3) %slot
  store i32 %value, ptr addrspace(1) %out
  ret void
}
