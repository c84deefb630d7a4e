# `fineval-repro pin FILE_FOLDER_OR_URL` adds documents here.
documents: []
