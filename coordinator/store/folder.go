package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/source"
)

// A Folder is a run as it was committed when Open was called.
type Folder struct {
	dir   string
	state *mixwellv1.FolderState
	files []*os.File
}

// Open reads a run's state. The rest is read when it is asked for.
func Open(dir string) (*Folder, error) {
	f := &Folder{dir: dir, state: &mixwellv1.FolderState{}}
	if !exists(f.path(stateFile)) && !exists(f.path(jobFile)) {
		return nil, notARun(dir)
	}
	if err := readMessage(f.path(stateFile), f.state); err != nil {
		return nil, err
	}
	if f.state.GetInfo() == nil {
		return nil, damaged(f.path(stateFile), "it does not describe a run")
	}
	return f, nil
}

func notARun(dir string) error {
	return source.Errorf(source.Pos{File: dir}, "this is not a run's folder").
		Hintf("give the folder that a run printed, or a run's id with --coordinator")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name) }

// Info says how the run stood.
func (f *Folder) Info() *mixwellv1.RunInfo { return f.state.GetInfo() }

// Job reads what was sampled, with the options that are now in force.
func (f *Folder) Job() (*mixwellv1.FolderJob, error) {
	job := &mixwellv1.FolderJob{}
	if err := readMessage(f.path(jobFile), job); err != nil {
		return nil, err
	}
	if o := f.Info().GetOptions(); o != nil {
		job.Options = o
	}
	o := job.GetOptions()
	if o.GetChains() < 1 || o.GetThin() < 1 || len(job.GetColumns()) == 0 || block.Packs(int(o.GetChains())) != len(f.state.GetPacks()) {
		return nil, damaged(f.path(jobFile), "it does not agree with "+stateFile)
	}
	return job, nil
}

// Starts reads the columns' values at each pack's start. It may be nil.
func (f *Folder) Starts() ([]*mixwellv1.PackStart, error) {
	starts := &mixwellv1.FolderStarts{}
	if !f.state.GetHasStarts() {
		return nil, nil
	}
	err := readMessage(f.path(startsFile), starts)
	return starts.GetPacks(), err
}

// Result reads the reports and the summary. It is empty until the run has ended.
func (f *Folder) Result() (*mixwellv1.FolderResult, error) {
	result := &mixwellv1.FolderResult{}
	if !f.state.GetHasResult() {
		return result, nil
	}
	return result, readMessage(f.path(resultFile), result)
}

// Draws opens the committed draws of the folder's job.
func (f *Folder) Draws(job *mixwellv1.FolderJob) (*Draws, error) { return f.draws(job, os.O_RDONLY) }

func (f *Folder) draws(job *mixwellv1.FolderJob, flag int) (*Draws, error) {
	d := &Draws{}
	for i, committed := range f.state.GetPacks() {
		file, err := os.OpenFile(f.path(drawsFile(i)), flag, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, damaged(f.path(drawsFile(i)), "the file is missing")
		} else if err != nil {
			return nil, err
		}
		f.files = append(f.files, file)
		p := packFile{file: file, shape: shapeOf(job, i)}
		if err := p.index(committed); err != nil {
			return nil, err
		}
		d.packs = append(d.packs, p)
	}
	if stored := f.Info().GetStoredDraws(); stored < 0 || stored > int64(d.Len()) || f.Info().GetBurninDraws() < 0 {
		return nil, damaged(f.path(stateFile), "it claims draws that the packs do not have")
	}
	return d, nil
}

// index finds the committed blocks by following their headers.
func (p *packFile) index(committed *mixwellv1.FolderPack) error {
	if stat, err := p.file.Stat(); err != nil {
		return err
	} else if stat.Size() < committed.GetBytes() {
		return damaged(p.file.Name(), fmt.Sprintf("the file is cut short, to %d bytes of %d", stat.Size(), committed.GetBytes()))
	}
	var header [block.HeaderSize]byte
	draws, bytes := p.end()
	for ; bytes < committed.GetBytes(); draws, bytes = p.end() {
		if err := p.readAt(header[:], bytes); err != nil {
			return err
		}
		h, err := block.ParseHeader(header[:])
		if err == nil && h.First != draws {
			err = errors.New("a block is out of order")
		}
		if err != nil {
			return damaged(p.file.Name(), fmt.Sprintf("at byte %d, %v", bytes, err))
		}
		p.blocks = append(p.blocks, span{Header: h, offset: bytes})
	}
	if draws != committed.GetDraws() || bytes != committed.GetBytes() {
		return damaged(p.file.Name(), "it does not agree with "+stateFile)
	}
	return nil
}

// Close closes what Draws opened.
func (f *Folder) Close() {
	for _, file := range f.files {
		file.Close()
	}
}

// Owns says whether a path is one that a run keeps, or may come to keep, in its folder.
func Owns(path string) bool {
	dir, name := filepath.Split(path)
	name = strings.ToLower(name) // as some file systems do
	return (runFile.MatchString(name) || name == nextStateFile || name == lockFile) && (framed(dir+stateFile) || framed(dir+jobFile))
}
