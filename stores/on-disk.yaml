# The default, with the Chroma database left in the run folder, under chroma/.
summary: trajectory
options: {keep: true}
