{-# LANGUAGE ExistentialQuantification #-}

-- | What the examples share. A program needs none of this for heapvis to read it: the stable
-- pointers are only a handy way to say which values to draw.
module Example (Root, (=:), applyTo, present) where

import Control.Exception (evaluate)
import Control.Monad (void)
import Foreign.C.Types (CInt (..), CLong (..))
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr (castStablePtrToPtr, newStablePtr)
import System.IO (hFlush, stdout)
import System.Mem (performGC)

data Root = forall a. Root String a

infix 0 =:

-- | A value, and the name to show it under.
(=:) :: String -> a -> Root
(=:) = Root

-- | Applies a function out of the compiler's sight, where it would make a lambda of a partial
-- application.
applyTo :: (a -> b) -> a -> b
applyTo function argument = function argument
{-# NOINLINE applyTo #-}

foreign import ccall "getpid" getpid :: IO CInt

foreign import ccall "prctl" prctl :: CInt -> CLong -> IO CInt

-- | Prints the pid, each root and "ready", and then waits for the end of its input.
present :: [Root] -> IO ()
present roots = do
  allowReaders
  getpid >>= \pid -> putStrLn ("pid " ++ show pid)
  mapM_ announce roots
  performGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= void . evaluate . length

announce :: Root -> IO ()
announce (Root name value) = do
  number <- toInteger . ptrToIntPtr . castStablePtrToPtr <$> newStablePtr value
  putStrLn ("root " ++ name ++ "=sp:" ++ show number)

-- | Where Yama lets only a parent read a process, as on Ubuntu, lets this user's others do so too.
allowReaders :: IO ()
allowReaders = void (prctl setPtracer anyProcess)
  where
    setPtracer = 0x59616d61
    anyProcess = -1
