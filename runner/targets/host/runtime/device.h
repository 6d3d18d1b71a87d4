// The one device and its properties.
#pragma once

#include <string.h>
#include <unistd.h>

#include "../include/hip/host_api.h"
#include "../include/hip/host_device.h"
#include "../include/hip/host_launch.h"
#include "allocations.h"
#include "errors.h"
#include "limits.h"

hipError_t hipInit(unsigned flags) { return flags ? fail(hipErrorInvalidValue) : hipSuccess; }

hipError_t hipGetDeviceCount(int *count) {
  if (!count)
    return fail(hipErrorInvalidValue);
  *count = 1;
  return hipSuccess;
}

hipError_t hipGetDevice(int *device) {
  if (!device)
    return fail(hipErrorInvalidValue);
  *device = 0;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) { return device ? fail(hipErrorInvalidDevice) : hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  if (!properties)
    return fail(hipErrorInvalidValue);
  if (device)
    return fail(hipErrorInvalidDevice);
  *properties = {};
  strcpy(properties->name, "CPU threads");
  strcpy(properties->gcnArchName, "host");
  properties->totalGlobalMem = size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  properties->sharedMemPerBlock = hip_host::max_shared_bytes;
  properties->warpSize = warpSize;
  properties->maxThreadsPerBlock = properties->maxThreadsPerMultiProcessor = max_block_size;
  for (int axis = 0; axis < 3; axis++) {
    properties->maxThreadsDim[axis] = max_block_size;
    properties->maxGridSize[axis] = max_grid_size[axis];
  }
  properties->multiProcessorCount = multiprocessor_count;
  properties->concurrentKernels = properties->canMapHostMemory = properties->managedMemory = 1;
  properties->cooperativeLaunch = 1;
  properties->pageableMemoryAccess = kernels_reach_pageable_memory();
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  if (!value)
    return fail(hipErrorInvalidValue);
  hipDeviceProp_t properties;
  if (hipError_t error = hipGetDeviceProperties(&properties, device))
    return error;
  auto answer = [&](int known) {
    *value = known;
    return hipSuccess;
  };
  switch (attribute) {
  case hipDeviceAttributeMaxThreadsPerBlock: return answer(properties.maxThreadsPerBlock);
  case hipDeviceAttributeMaxSharedMemoryPerBlock: return answer(properties.sharedMemPerBlock);
  case hipDeviceAttributeMultiprocessorCount: return answer(properties.multiProcessorCount);
  case hipDeviceAttributeWarpSize: return answer(properties.warpSize);
  case hipDeviceAttributeConcurrentKernels: return answer(properties.concurrentKernels);
  case hipDeviceAttributeManagedMemory: return answer(properties.managedMemory);
  case hipDeviceAttributeCooperativeLaunch: return answer(properties.cooperativeLaunch);
  case hipDeviceAttributePageableMemoryAccess: return answer(properties.pageableMemoryAccess);
  }
  return fail(hipErrorInvalidValue);
}
