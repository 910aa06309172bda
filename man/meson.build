foreach name : program_table.keys()
  install_man(name + '.1')
endforeach
install_man('penstock.3', 'penstock.7', 'penstock-disks.7', 'penstock-experiments.7', 'penstock-performance.7')
foreach name : experiments
  install_symlink('penstock-@0@.1'.format(name),
    pointing_to: '../man7/penstock-experiments.7',
    install_dir: get_option('mandir') / 'man1')
endforeach
