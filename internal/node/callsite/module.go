package callsite

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/ianlancetaylor/demangle"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// module is what could be read of a program or library. Any part may be missing.
type module struct {
	segments  []elf.ProgHeader
	tables    frame.FrameDescriptionEntries
	functions []elf.Symbol // by address
	lines     *dwarf.Data
	missedIn  int32 // the last process through which it could not be opened, or 0

	rules  map[uint64]*frame.FrameContext
	frames map[uint64]tracelog.StackFrame
}

// survive recovers from a parser's panic on a malformed program, which must not end the logs.
func survive() { _ = recover() }

// openModule returns nil unless path is the file that was mapped. It may hold a new build by now, or another file outside
// the task's container.
func openModule(path string, inode uint64) *os.File {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if info, err := file.Stat(); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Ino == inode {
			return file
		}
	}
	_ = file.Close()
	return nil
}

// loadModule reads a module that a process has mapped. A module in an image that only the container mounts can be read
// only while that process runs.
func loadModule(key collector.Module, pid int32) (m *module) {
	m = &module{rules: map[uint64]*frame.FrameContext{}, frames: map[uint64]tracelog.StackFrame{}}
	defer survive()
	file := openModule(key.Source, key.Inode)
	if file == nil {
		file = openModule(fmt.Sprint("/proc/", pid, "/root", key.Path), key.Inode)
	}
	if file == nil {
		m.missedIn = pid
		return m
	}
	defer file.Close()
	program, err := elf.NewFile(file)
	if err != nil {
		return m
	}
	for _, p := range program.Progs {
		if p.Type == elf.PT_LOAD {
			m.segments = append(m.segments, p.ProgHeader)
		}
	}
	static, _ := program.Symbols()
	dynamic, _ := program.DynamicSymbols()
	m.functions = slices.DeleteFunc(append(static, dynamic...), func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0
	})
	slices.SortStableFunc(m.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	m.lines, _ = program.DWARF()
	// The address of .debug_frame is 0, which is how Parse tells the two apart.
	if section := cmp.Or(program.Section(".eh_frame"), program.Section(".debug_frame")); section != nil {
		if data, err := section.Data(); err == nil {
			m.tables, _ = frame.Parse(data, program.ByteOrder, 0, 8, section.Addr)
			slices.SortFunc(m.tables, func(a, b *frame.FrameDescriptionEntry) int { return cmp.Compare(a.Begin(), b.Begin()) })
		}
	}
	return m
}

// callAt gives the address of the call that returns to an offset in the file.
func (m *module) callAt(offset uint64) uint64 {
	for _, s := range m.segments {
		if offset-1-s.Off < s.Filesz {
			return s.Vaddr + offset - 1 - s.Off
		}
	}
	return 0
}

// rulesAt returns nil where there is no table.
func (m *module) rulesAt(offset uint64) *frame.FrameContext {
	if _, known := m.rules[offset]; !known {
		m.rules[offset] = nil
		defer survive()
		if entry, err := m.tables.FDEForPC(m.callAt(offset)); err == nil {
			m.rules[offset], _ = entry.EstablishFrame(m.callAt(offset))
		}
	}
	return m.rules[offset]
}

func (m *module) describe(offset uint64) tracelog.StackFrame {
	f, known := m.frames[offset]
	if !known {
		address := m.callAt(offset)
		i, _ := slices.BinarySearchFunc(m.functions, address+1, func(s elf.Symbol, a uint64) int { return cmp.Compare(s.Value, a) })
		if i > 0 && address-m.functions[i-1].Value < m.functions[i-1].Size {
			f.Function = demangle.Filter(m.functions[i-1].Name, demangle.NoParams)
		}
		f.File, f.Line = m.lineAt(address)
		m.frames[offset] = f
	}
	return f
}

func (m *module) lineAt(address uint64) (file string, line int) {
	if m.lines == nil {
		return "", 0
	}
	defer survive()
	unit, err := m.lines.Reader().SeekPC(address)
	if err != nil {
		return "", 0
	}
	table, err := m.lines.LineReader(unit)
	if err != nil || table == nil {
		return "", 0
	}
	// LineReader.SeekPC assumes that the table rises throughout, which it does only within each sequence.
	var before, entry dwarf.LineEntry
	for table.Next(&entry) == nil {
		if before.File != nil && !before.EndSequence && before.Address <= address && address < entry.Address {
			return before.File.Name, before.Line
		}
		before = entry
	}
	return "", 0
}
