include $(BR2_EXTERNAL_FAULTFARM_PATH)/package/faultfarm-workloads/faultfarm-workloads.mk
