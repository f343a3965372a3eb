package eventfmt

// An ioctl's request is a direction, the size of its argument, a type and a number. The size differs between ABIs, and
// between Lustre's releases, so it is masked out before a name is looked up.
const (
	ioctlSize = 0x3fff << 16

	toKernel   = 1 << 30
	fromKernel = 2 << 30
	bothWays   = toKernel | fromKernel

	filesType   = 'f' << 8
	xfsType     = 'X' << 8
	lookupsType = 'i' << 8
)

var ioctlNames = map[int64]string{
	// Libraries make these requests on any descriptor, as isatty does.
	0x5401: "TCGETS", fromKernel | 0x542a: "TCGETS2", 0x540f: "TIOCGPGRP", 0x5413: "TIOCGWINSZ", 0x541b: "FIONREAD",
	0x5421: "FIONBIO", 0x5450: "FIONCLEX", 0x5451: "FIOCLEX", 0x5452: "FIOASYNC", 0x5460: "FIOQSIZE",

	1: "FIBMAP", 2: "FIGETBSZ", fromKernel | 0x7601: "FS_IOC_GETVERSION", bothWays | 0x9436: "FIDEDUPERANGE",
	fromKernel | filesType | 1: "FS_IOC_GETFLAGS", toKernel | filesType | 2: "FS_IOC_SETFLAGS", bothWays | filesType | 11: "FS_IOC_FIEMAP",
	fromKernel | xfsType | 30: "XFS_IOC_DIOINFO", fromKernel | xfsType | 31: "FS_IOC_FSGETXATTR", toKernel | xfsType | 32: "FS_IOC_FSSETXATTR",
	toKernel | xfsType | 42: "FS_IOC_RESVSP64", bothWays | xfsType | 121: "FITRIM",
	0x1261: "BLKFLSBUF", 0x1268: "BLKSSZGET", fromKernel | 0x1272: "BLKGETSIZE64",

	bothWays | lookupsType | 20:  "IOC_MDC_LOOKUP",
	bothWays | lookupsType | 21:  "IOC_MDC_GETFILESTRIPE",
	bothWays | lookupsType | 22:  "IOC_MDC_GETFILEINFO",
	bothWays | lookupsType | 23:  "LL_IOC_MDC_GETINFO",
	fromKernel | filesType | 127: "OBD_IOC_GETDTNAME",
	fromKernel | filesType | 131: "OBD_IOC_GETMDNAME",
	bothWays | filesType | 150:   "OBD_IOC_FID2PATH",
	fromKernel | filesType | 151: "LL_IOC_GETFLAGS",
	toKernel | filesType | 152:   "LL_IOC_SETFLAGS",
	toKernel | filesType | 153:   "LL_IOC_CLRFLAGS",
	toKernel | filesType | 154:   "LL_IOC_LOV_SETSTRIPE",
	bothWays | filesType | 154:   "LL_IOC_LOV_SETSTRIPE_NEW",
	toKernel | filesType | 155:   "LL_IOC_LOV_GETSTRIPE",
	fromKernel | filesType | 155: "LL_IOC_LOV_GETSTRIPE_NEW",
	toKernel | filesType | 158:   "LL_IOC_GROUP_LOCK",
	toKernel | filesType | 159:   "LL_IOC_GROUP_UNLOCK",
	bothWays | filesType | 162:   "OBD_IOC_QUOTACTL",
	bothWays | filesType | 164:   "IOC_OBD_STATFS",
	fromKernel | filesType | 168: "LL_IOC_GETOBDCOUNT",
	fromKernel | filesType | 173: "LL_IOC_PATH2FID",
	bothWays | filesType | 174:   "LL_IOC_GET_CONNECT_FLAGS",
	fromKernel | filesType | 175: "LL_IOC_GET_MDTIDX",
	fromKernel | filesType | 211: "LL_IOC_HSM_STATE_GET",
	toKernel | filesType | 217:   "LL_IOC_HSM_REQUEST",
	fromKernel | filesType | 218: "LL_IOC_DATA_VERSION",
	toKernel | filesType | 219:   "LL_IOC_LOV_SWAP_LAYOUTS",
	bothWays | filesType | 240:   "LL_IOC_LMV_SETSTRIPE",
	bothWays | filesType | 241:   "LL_IOC_LMV_GETSTRIPE",
	bothWays | filesType | 243:   "LL_IOC_SET_LEASE",
	filesType | 244:              "LL_IOC_GET_LEASE",
	bothWays | filesType | 246:   "LL_IOC_LMV_SET_DEFAULT_STRIPE",
	fromKernel | filesType | 247: "LL_IOC_MIGRATE",
	bothWays | filesType | 249:   "LL_IOC_GETPARENT",
	fromKernel | filesType | 250: "LL_IOC_LADVISE",
	toKernel | filesType | 253:   "LL_IOC_PROJECT",

	// GPFS's requests are plain numbers, of which it publishes only these.
	140: "GPFS_kGanesha", 169: "GPFS_kLWEvent",
}

func (p pairs) ioctlRequest(b []byte, request int64) []byte {
	if name, known := ioctlNames[request&^ioctlSize]; known {
		return p.text(b, "request", name)
	}
	return p.choice(b, "request", request, nil)
}
