"""Words that may stand alone in a support file: those of the kernel, systemd, drivers and libraries.

They match in this spelling only. Add none that is a first name, and capitalise none that could be a surname.
"""

_TERMINAL = """
edgeiris alarm audit broker bundle bundles camera classic cleared clock config contact cpu daemon database decision
denied disk door engine engines entry exit fleet forced frames gallery granted illuminator inputs keys kiosk lock locked
lockdown lockout lcus modbus model network networks osdp panel people raised reason recognition refuses relay release
reloaded score search serve setup spoof starting suspended sync tamper templates tensorrt threshold unlocked update
rollback trial current previous releases terminal web witness expired encoder locator pair
"""
_FILES = "bin boot dev etc home lib local media mnt opt proc run sys tmp usr var by id path serial v4l db toml key pem"
_SYSTEMD = """
Started Starting Stopped Stopping Reloaded Reloading Finished Failed Deactivated Consumed Scheduled Killing Watchdog
service timer mount successfully result exited killed dumped status restart job counter process signal limit timeout
State stop sigterm timed Control Dependency repeated quickly request spawning step executable namespacing systemd
FAILURE INVALIDARGUMENT NAMESPACE EXEC ABRT SEGV KILL TERM BUS ILL SIGABRT SIGKILL SIGTERM SIGSEGV journal journalctl
files found add permissions insufficient entries units filter
"""
_KERNEL = """
usb USB uvcvideo UVC URB xhci hcd xHCI hub tty ch341 uart ftdi sio cdc acm pl2303 cp210x usbserial gpio i2c spi tpm TPM
rtc RTC mmc nvme ata sd blk EXT4 FAT fs JBD2 overlayfs squashfs vfat ext4 I/O Buffer READ WRITE sector block inode
superblock bitmap checksum corrupt corrupted corruption filesystem Remounting Aborting Volume properly unmounted fsck
recovery orphan descriptor enumerate accepting address disconnect disconnected reset resubmit probe control controller
deleted referenced op flags over under voltage Under Undervoltage detected normalised hwmon thermal temperature
throttling throttled critical zone watchdog soft hard lockup stuck hung task blocked rcu stall stalls Out Killed oom
killer invoked memory allocation kernel Kernel panic Oops BUG WARNING Unable handle NULL pointer dereference paging
segfault Internal Tainted taints module firmware driver device devices interrupt irq dma DMA iommu smmu pcie PCIe AER
link eth Bad cable nvgpu tegra nvhost host1x vi csi capture uncorr err discarding unicam bcm2835 rp1 cfe vivid v4l2
v4l2loopback videodev power
"""
_LIBRARIES = """
Traceback ERROR Error WARN INFO Errno errno CUDA cuda GPU SSL TLS certificate verify handshake SQLite malformed image
ONNX Runtime onnxruntime TensorRT cpuinfo Assertion terminate called gst launch GST ARGUS CONSUMER nvargus Argus
nvarguscamerasrc pipeline element erroneous negotiated stream streaming rpicam vid libcamera ffmpeg sh python python3
cameras available Connection connection refused unreachable resolution broken pipe Invalid Cannot Could GREY YUYV YUV420
Y10 Y12 Y16 MJPEG TOML
"""
_PLAIN = """
a and after again already at bad be been before busy but can cannot closed code column could data did does down during
empty end ended error errors failed failure fault file for free from full get has have in invalid is it its large line
load lost low missing more no not of off on only open or out port read ready response responding running set since some
than that the this time to too unable unexpected unknown up value was were while with without write
"""
_UNITS = "s ms seconds min days bytes kB KiB MB MiB GB px frames people templates records intact"
UNITS = frozenset(_UNITS.split())
WORDS = frozenset(f"{_TERMINAL} {_FILES} {_SYSTEMD} {_KERNEL} {_LIBRARIES} {_PLAIN}".split()) | UNITS
