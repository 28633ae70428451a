package watcher

import "golang.org/x/sys/unix"

const (
	watchOpensEntries   = false
	watchLimitRemedy    = "raise it with `sudo sysctl fs.inotify.max_user_watches=1048576`"
	instanceLimitRemedy = "run `sudo sysctl fs.inotify.max_user_instances=1024`"
)

// remoteFileSystem knows the file systems that another machine, a virtual
// machine's host or a user-space server can change behind the kernel's back.
func remoteFileSystem(dir string) string {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return ""
	}
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC:
		return "NFS"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "SMB"
	case unix.V9FS_MAGIC:
		return "9p"
	case unix.FUSE_SUPER_MAGIC:
		return "FUSE or virtiofs"
	case unix.CEPH_SUPER_MAGIC:
		return "CephFS"
	case unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC:
		return "AFS"
	case unix.OCFS2_SUPER_MAGIC:
		return "OCFS2"
	case 0x01161970:
		return "GFS2"
	case 0x0BD00BD0:
		return "Lustre"
	case 0x47504653:
		return "GPFS"
	case 0x19830326:
		return "BeeGFS"
	case 0xAAD7AAEA:
		return "PanFS"
	case 0x18031977:
		return "WekaFS"
	case 0x786F4256, 0x7C7C6673, 0xBACBACBC, 0x6A656A63: // VirtualBox, Parallels, VMware, Docker Desktop
		return "a virtual machine's shared folder"
	}
	return ""
}
