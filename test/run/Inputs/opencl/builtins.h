// The little of OpenCL's library that these kernels need, so that they compile without a device library.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define INLINE static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef float float2 __attribute__((ext_vector_type(2)));
typedef float float3 __attribute__((ext_vector_type(3)));
typedef float float4 __attribute__((ext_vector_type(4)));
typedef double double2 __attribute__((ext_vector_type(2)));
typedef half half2 __attribute__((ext_vector_type(2)));
typedef half half4 __attribute__((ext_vector_type(4)));
typedef uint uint4 __attribute__((ext_vector_type(4)));
typedef uchar uchar4 __attribute__((ext_vector_type(4)));

#define BY_AXIS(name, axis) (axis == 0 ? name##_x() : axis == 1 ? name##_y() : name##_z())
INLINE uint local_id(int axis) { return BY_AXIS(__builtin_amdgcn_workitem_id, axis); }
INLINE uint group_id(int axis) { return BY_AXIS(__builtin_amdgcn_workgroup_id, axis); }
INLINE uint local_size(int axis) { return BY_AXIS(__builtin_amdgcn_workgroup_size, axis); }
INLINE uint global_size(int axis) { return BY_AXIS(__builtin_amdgcn_grid_size, axis); }
INLINE uint global_id(int axis) { return group_id(axis) * local_size(axis) + local_id(axis); }

INLINE void sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ATOMIC(operation, pointer, value) __atomic_fetch_##operation(pointer, value, __ATOMIC_RELAXED)
