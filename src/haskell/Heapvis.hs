{-# LANGUAGE ExistentialQuantification #-}
{-# LANGUAGE Haskell2010 #-}
{-# LANGUAGE NoOverloadedStrings #-}
{-# LANGUAGE NoStrict #-}
{-# LANGUAGE NoStrictData #-}

-- | Look at a value from inside a program, without evaluating any of it.
--
-- This module needs only @base@: copy it into a project, or put its directory on the search path.
-- Each function hands the value to the @heapvis@ command, which is @$HEAPVIS@ or else the one on
-- @PATH@, and throws an 'IOError' with heapvis's own words if that fails.
module Heapvis
  ( Root (..),
    showHeap,
    printHeap,
    draw,
    drawWith,
    snapshot,
    assertNoThunks,
  )
where

import Control.Concurrent (MVar, newMVar, withMVar)
import Control.Exception (AssertionFailed (..), bracket, bracket_, evaluate, throwIO)
import Control.Monad (unless, when)
import Data.List (dropWhileEnd)
import Data.Maybe (fromMaybe)
import Foreign (Ptr, alloca, allocaBytes, nullPtr, peek, ptrToWordPtr, withArray0, withMany)
import Foreign.C
import Foreign.StablePtr (castStablePtrToPtr, freeStablePtr, newStablePtr)
import qualified GHC.Foreign
import GHC.IO.Encoding (getFileSystemEncoding)
import GHC.IO.Handle.FD (fdToHandle)
import GHC.Stack (HasCallStack, callStack, prettyCallStack)
import System.Environment (lookupEnv)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Posix.Internals (c_getpid)
import Prelude

-- | A value, and the name to show it under: @"cache" := cache@.
data Root = forall a. String := a

infix 0 :=

-- | The text forms, one line for each root: @xs = 1:t0(…)@.
showHeap :: [Root] -> IO String
showHeap = runChecked "draw" []

-- | Prints the text forms.
printHeap :: [Root] -> IO ()
printHeap = drawWith []

-- | Draws the roots in one picture, in the format that the file's extension names.
draw :: FilePath -> [Root] -> IO ()
draw file = drawWith ["--output=" ++ file]

-- | Draws with these options of the command, as in @["-o", "xs.png", "--theme", "dark"]@.
drawWith :: [String] -> [Root] -> IO ()
drawWith options roots = runChecked "draw" options roots >>= putText stdout

-- | Saves what the roots' forms show as a @.hvs@ file; with no roots, the whole heap.
snapshot :: FilePath -> [Root] -> IO ()
snapshot file roots = runChecked "snapshot" ["--output=" ++ file] roots >>= putText stdout

-- | Throws 'AssertionFailed', with the nearest thunk and the way to it, if the value holds one.
assertNoThunks :: HasCallStack => a -> IO ()
assertNoThunks value = do
  outcome <- heapvis "no-thunks" [] ["value" := value]
  when (status outcome == 1) . throwIO . AssertionFailed $
    output outcome ++ prettyCallStack callStack
  checkOutcome outcome

data Outcome = Outcome {status :: CInt, output :: String, errors :: String}

checkOutcome :: Outcome -> IO ()
checkOutcome outcome = unless (status outcome == 0) . ioError . userError $ case errors outcome of
  "" -> "heapvis ended with status " ++ show (status outcome)
  message -> dropWhileEnd (== '\n') message

runChecked :: String -> [String] -> [Root] -> IO String
runChecked command options roots = do
  outcome <- heapvis command options roots
  checkOutcome outcome
  putText stderr (errors outcome)
  return (output outcome)

-- | A handle that is set to the C locale has no ellipsis.
putText :: Handle -> String -> IO ()
putText handle text = do
  encoding <- hGetEncoding handle
  let plain character
        | character == '…' = "..."
        | character > '\DEL' = '\\' : show (fromEnum character)
        | otherwise = [character]
  hPutStr handle (if maybe "" (take 3 . show) encoding == "UTF" then text else concatMap plain text)

-- | Runs a command of heapvis on this process.
heapvis :: String -> [String] -> [Root] -> IO Outcome
heapvis command options roots = withMany withRoot roots $ \rootOptions -> do
  program <- fromMaybe "heapvis" <$> lookupEnv "HEAPVIS"
  pid <- c_getpid
  -- Under Yama, this lets the process's own descendants read it. Elsewhere it fails, harmlessly.
  let allow tracer = c_prctl 0x59616d61 tracer 0 0 0 -- PR_SET_PTRACER
  withMVar traceLock . const . bracket_ (allow (fromIntegral pid)) (allow 0) $
    run program (command : ("--pid=" ++ show pid) : options ++ rootOptions)

-- | Only one thread can stop the process at a time.
traceLock :: MVar ()
traceLock = unsafePerformIO (newMVar ())
{-# NOINLINE traceLock #-}

withRoot :: Root -> (String -> IO b) -> IO b
withRoot (name := value) use = bracket (newStablePtr value) freeStablePtr $ \pin ->
  use ("--root=" ++ name ++ "=sp:" ++ show (toInteger (ptrToWordPtr (castStablePtrToPtr pin))))

run :: FilePath -> [String] -> IO Outcome
run program arguments = withCapture $ \out readOut -> withCapture $ \err readErr -> do
  child <- spawn program arguments out err
  ending <- alloca $ \result -> do
    throwErrnoIfMinus1Retry_ "waitpid" (c_waitpid child result 0)
    peek result
  let (code, signal) = ending `divMod` 256
  Outcome (if signal == 0 then code else 128 + signal `mod` 128) <$> readOut <*> readErr

-- | Provides a memfd for a child to write to, and an action that reads what it wrote.
withCapture :: (CInt -> IO String -> IO a) -> IO a
withCapture use = bracket open (hClose . snd) $ \(fd, handle) -> use fd $ do
  hSetEncoding handle utf8
  hSeek handle AbsoluteSeek 0
  text <- hGetContents handle
  text <$ evaluate (length text)
  where
    open = do
      fd <- withCString "heapvis" $ \name ->
        throwErrnoIfMinus1 "memfd_create" (c_memfd_create name 1) -- MFD_CLOEXEC
      (,) fd <$> fdToHandle fd

-- | No shell sees the arguments.
spawn :: FilePath -> [String] -> CInt -> CInt -> IO CInt
spawn program arguments out err =
  withArgument program $ \path -> withMany withArgument arguments $ \strings ->
    withArray0 nullPtr (path : strings) $ \argv -> alloca $ \child ->
      allocaBytes 256 $ \actions -> bracket_ (c_actions_init actions) (c_actions_destroy actions) $ do
        mapM_ (uncurry (c_actions_adddup2 actions)) [(out, 1), (err, 2)]
        fault <- c_posix_spawnp child path actions nullPtr argv =<< peek c_environ
        when (fault /= 0) . ioError $
          errnoToIOError "cannot run heapvis; put it on PATH, or set HEAPVIS" (Errno fault) Nothing (Just program)
        peek child

-- | Encodes an argument like a file name. The C locale has only ASCII, so there it is UTF-8.
withArgument :: String -> (CString -> IO a) -> IO a
withArgument argument use = do
  locale <- getFileSystemEncoding
  encoding <- if show locale == "ASCII" then mkTextEncoding "UTF-8//ROUNDTRIP" else return locale
  GHC.Foreign.withCString encoding argument use

-- | @posix_spawn_file_actions_t@, which has 80 bytes in glibc and in musl.
data Actions

foreign import ccall unsafe "&environ" c_environ :: Ptr (Ptr CString)

foreign import ccall unsafe "prctl" c_prctl :: CInt -> CULong -> CULong -> CULong -> CULong -> IO CInt

foreign import ccall unsafe "memfd_create" c_memfd_create :: CString -> CUInt -> IO CInt

foreign import ccall unsafe "posix_spawn_file_actions_init" c_actions_init :: Ptr Actions -> IO CInt

foreign import ccall unsafe "posix_spawn_file_actions_destroy" c_actions_destroy :: Ptr Actions -> IO CInt

foreign import ccall unsafe "posix_spawn_file_actions_adddup2" c_actions_adddup2 :: Ptr Actions -> CInt -> CInt -> IO CInt

foreign import ccall safe "posix_spawnp" c_posix_spawnp :: Ptr CInt -> CString -> Ptr Actions -> Ptr () -> Ptr CString -> Ptr CString -> IO CInt

foreign import ccall safe "waitpid" c_waitpid :: CInt -> Ptr CInt -> CInt -> IO CInt
